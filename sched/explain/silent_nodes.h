#pragma once

#include "sched/state/cluster.h"

// Messages about pods that wait for a silent node.
namespace picket::sched {

inline constexpr const char* kNodeSilent = "NodeSilent";

// The message for the first of these pods whose node is silent. Empty if there is none.
std::string silent_node_of(const Cluster& cluster, const std::set<Serial>& pods);
// One warning for each silent node that pods wait for.
std::vector<std::string> silent_node_warnings(const Cluster& cluster);

}  // namespace picket::sched
