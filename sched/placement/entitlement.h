#pragma once

#include "sched/placement/fair_shares.h"
#include "sched/placement/need.h"
#include "sched/placement/victims.h"

// Whose room a gang may take, and what else must be freed before it may use that room.
namespace picket::sched {

class Entitlement {
 public:
  // The grounds that are worth a search, in the order in which to try them. It looks at no pod and no gang.
  static std::vector<Entitlement> all_of(const Cluster& cluster, const FairShares& shares, const Need& need);

  // Adds the `most` cheapest gangs of each queue. Returns whether that was all of them.
  bool list_victims(std::size_t most, Victims& victims) const;
  // Whether one that it has listed may go, after those that are taken already.
  [[nodiscard]] bool allows(const Victims& victims, const Victim& victim) const;
  [[nodiscard]] const std::vector<Lack>& over_limits() const { return over_limits_; }
  [[nodiscard]] const std::vector<QueueName>& borrowers() const { return borrowers_; }

 private:
  Entitlement(const Cluster& cluster, const FairShares& shares, const Need& need);

  void add_queue_limits();
  // Whether the request is within its queue's stated `guarantee` or `deserved` of this resource.
  [[nodiscard]] bool is_within_stated_share(Dimension dimension) const;

  const Cluster* cluster_;
  const FairShares* shares_;
  const Need* need_;
  Room request_;
  std::vector<Lack> over_limits_;
  std::vector<QueueName> borrowers_;  // The queues that it reclaims from.
};

// When a gang's respite ends, if it has one that holds against this queue.
std::optional<Instant> respite_against(const Cluster& cluster, Serial gang, const QueueName& queue);

// By how much the pods that are staying exceed a namespace's quotas, or a queue's capability.
std::vector<Lack> excess_in(const Cluster& cluster, const NamespaceName& name_space);
std::vector<Lack> excess_in(const Cluster& cluster, const QueueName& queue);

}  // namespace picket::sched
