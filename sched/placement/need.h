#pragma once

#include "sched/placement/obstacle.h"
#include "sched/state/cluster.h"

namespace picket::sched {

struct Batch {
  Part::Key part;
  RoleName role;
  std::shared_ptr<const Demand> demand;
  std::int32_t count = 0;
};

// What a gang asks for next: what it lacks of its minimum, all or nothing, or else its spare members.
struct Need {
  NamespaceName name_space;
  bool charges_quota = false;
  bool spare = false;
  std::vector<Batch> batches;
  QueueName queue;
  Rank rank;
  std::string relations;  // From relations_of(), when the need was worked out.
  bool broken = false;    // The gang has members, and is below its minimum.

  [[nodiscard]] std::int32_t size() const;
  // Of two needs with one shape, either both can be met or neither can.
  [[nodiscard]] std::string shape() const;
  // The part of its shape that nodes see: all but its quota and its queue.
  [[nodiscard]] std::string form() const;
};

// Where the pods of each of a need's batches go.
using Plan = std::vector<Seats>;

// It has no batches if the gang wants nothing, and fails if no amount of room would help.
Result<Need, Obstacle> need_of(const Cluster& cluster, Serial serial);

struct Promise {
  Need need;
  Plan plan;
};
Promise promise_to(const Gang& gang);

}  // namespace picket::sched
