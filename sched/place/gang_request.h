#pragma once

#include "sched/place/pending_reason.h"
#include "sched/state/cluster.h"

namespace picket::sched {

struct PodSetRequest {
  PodSet::Key part;
  RoleName role;
  std::shared_ptr<const PodRequirements> requirements;
  std::int32_t count = 0;
};

// What a gang asks for next: what it lacks of its minimum, all or nothing, or else its spare members.
struct GangRequest {
  NamespaceName name_space;
  bool charges_quota = false;
  bool elastic = false;
  std::vector<PodSetRequest> pod_sets;
  QueueName queue;
  Rank rank;
  std::string matched_terms;   // From matched_terms_of(), when the need was worked out.
  bool below_minimum = false;  // The gang has members, and is below its minimum.

  [[nodiscard]] std::int32_t size() const;
  // Of two needs with one shape, either both can be met or neither can.
  [[nodiscard]] std::string shape() const;
  // The part of its shape that nodes see: all but its quota and its queue.
  [[nodiscard]] std::string node_shape() const;
};

// Where the pods of each of a need's batches go.
using Plan = std::vector<PodsPerNode>;

// It has no batches if the gang wants nothing, and fails if no amount of room would help.
Result<GangRequest, PendingReason> next_request_of(const Cluster& cluster, Serial serial);

struct Promise {
  GangRequest request;
  Plan plan;
};
Promise promise_to(const Gang& gang);

}  // namespace picket::sched
