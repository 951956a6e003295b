#pragma once

#include "sched/place/gang_request.h"
#include "sched/preempt/victim_set.h"
#include "sched/queue/fair_shares.h"

// Whose room a gang may take, and what else must be freed before it may use that room.
namespace picket::sched {

class PreemptionScope {
 public:
  // The grounds that are worth a search, in the order in which to try them. It looks at no pod and no gang.
  static std::vector<PreemptionScope> all_of(const Cluster& cluster, const FairShares& shares,
                                             const GangRequest& request);

  // Adds the `most` cheapest gangs of each queue. Returns whether that was all of them.
  bool list_victims(std::size_t most, VictimSet& victims) const;
  // Whether one that it has listed may go, after those that are taken already.
  [[nodiscard]] bool allows(const VictimSet& victims, const Victim& victim) const;
  [[nodiscard]] const std::vector<Deficit>& over_limits() const { return over_limits_; }
  [[nodiscard]] const std::vector<QueueName>& borrowers() const { return borrowers_; }

 private:
  PreemptionScope(const Cluster& cluster, const FairShares& shares, const GangRequest& request);

  void add_queue_limits();
  // Whether the request is within its queue's stated `guarantee` or `deserved` of this resource.
  [[nodiscard]] bool is_within_stated_share(Dimension dimension) const;

  const Cluster* cluster_;
  const FairShares* shares_;
  const GangRequest* request_;
  ResourceVector requests_;
  std::vector<Deficit> over_limits_;
  std::vector<QueueName> borrowers_;  // The queues that it reclaims from.
};

// When a gang's respite ends, if it has one that holds against this queue.
std::optional<Instant> protected_against(const Cluster& cluster, Serial gang, const QueueName& queue);

// By how much the pods that are staying exceed a namespace's quotas, or a queue's capability.
std::vector<Deficit> excess_in(const Cluster& cluster, const NamespaceName& name_space);
std::vector<Deficit> excess_in(const Cluster& cluster, const QueueName& queue);

}  // namespace picket::sched
