#pragma once

#include "sched/placement/need.h"

namespace picket::sched {

// What keeps a need from being met, in no more detail than decides it. If one of a queue's needs is refused,
// so would be every other that was last refused at an equal hurdle, and none of them has to be tried.
struct Hurdle {
  // Which changes can lift it.
  enum class Kind : std::uint8_t { kNodes, kQueue, kMixed, kQuota };

  Kind kind = Kind::kMixed;
  NamespaceName name_space;  // With kQuota.
  std::string detail;

  auto operator<=>(const Hurdle&) const = default;
};

// For a need that has just been refused.
Hurdle hurdle_of(const Cluster& cluster, const Need& need);

// For a hurdle of nodes: room for at least this many of its pods must come free before it fits.
std::int32_t pods_short(const Cluster& cluster, const Need& need);

// The reservations of nodes that a need must keep off. A hurdle of nodes holds across queues where these
// are the same.
std::vector<const Reservation*> nodes_reserved_against(const Cluster& cluster, const Need& need);

}  // namespace picket::sched
