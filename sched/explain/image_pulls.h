#pragma once

#include "sched/state/cluster.h"

// What is known of pods that wait for their images.
namespace picket::sched {

inline constexpr const char* kPulling = "Pulling";

// What its node is doing for it, such as "pulling debian:12 (40 MiB so far)". Empty if nothing.
std::string pull_of(const Cluster& cluster, const Pod& pod);
// The same for one of a gang's pods, with the node.
std::string pull_in(const Cluster& cluster, Serial gang);

}  // namespace picket::sched
