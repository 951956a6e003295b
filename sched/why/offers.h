#pragma once

#include "sched/outlook.h"
#include "sched/placement/need.h"

// What the nodes have for a gang, and who has the rest.
namespace picket::sched {

inline constexpr std::size_t kNodesListed = 10;

Occupant occupant_of(const Cluster& cluster, Serial pod);
TaskNeed survey_nodes(const Cluster& cluster, const Batch& batch, NodesListed listed);

}  // namespace picket::sched
