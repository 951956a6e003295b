#pragma once

#include "sched/explain/report_types.h"
#include "sched/place/gang_request.h"

// How many of a gang's pods fit on each node, and which pods hold the rest of the node.
namespace picket::sched {

inline constexpr std::size_t kNodesListed = 10;

PodSummary summarize_pod(const Cluster& cluster, Serial pod);
PodSetFit fit_on_nodes(const Cluster& cluster, const PodSetRequest& pod_set, NodesListed listed);

}  // namespace picket::sched
