#pragma once

#include "sched/place/gang_request.h"

namespace picket::sched {

// What keeps a need from being met, in no more detail than decides it. If one of a queue's needs is refused,
// so would be every other that was last refused at an equal hurdle, and none of them has to be tried.
struct WakeCondition {
  // Which changes can lift it.
  enum class Kind : std::uint8_t { kNodes, kQueue, kMixed, kQuota };

  Kind kind = Kind::kMixed;
  NamespaceName name_space;  // With kQuota.
  std::string detail;

  auto operator<=>(const WakeCondition&) const = default;
};

// For a need that has just been refused.
WakeCondition wake_condition_of(const Cluster& cluster, const GangRequest& request);

// For a hurdle of nodes: room for at least this many of its pods must come free before it fits.
std::int32_t pods_short(const Cluster& cluster, const GangRequest& request);

// The reservations of nodes that a need must keep off. A hurdle of nodes holds across queues where these
// are the same.
std::vector<const Reservation*> nodes_reserved_against(const Cluster& cluster, const GangRequest& request);

}  // namespace picket::sched
