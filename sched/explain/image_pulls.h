#pragma once

#include "sched/state/cluster.h"

// The progress of image pulls, for statuses and `picket why`.
namespace picket::sched {

inline constexpr const char* kPulling = "Pulling";

// The pod's progress, such as "pulling debian:12 (40 MiB so far)". Empty if no pull is running.
std::string pull_of(const Cluster& cluster, const Pod& pod);
// The same for the first of these pods that is pulling, with its node's name.
std::string pull_in(const Cluster& cluster, const std::set<Serial>& pods);

}  // namespace picket::sched
