#pragma once

#include "sched/state/cluster.h"

// What callers are told of pods that wait for a silent node.
namespace picket::sched {

inline constexpr const char* kNodeSilent = "NodeSilent";

// About the first of these pods that does. Empty if none does.
std::string silent_node_of(const Cluster& cluster, const std::set<Serial>& pods);
// One for each silent node that pods wait for.
std::vector<std::string> silent_node_warnings(const Cluster& cluster);

}  // namespace picket::sched
