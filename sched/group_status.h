#pragma once

#include "sched/placement/obstacle.h"
#include "sched/state/cluster.h"

namespace picket::sched {

// Fills in a PodGroup's phase, counts and condition, in Volcano's terms.
void derive_status(const Cluster& cluster, const std::optional<Obstacle>& obstacle, PodGroup& group);

}  // namespace picket::sched
