#pragma once

#include <vector>

#include "agent/node/environment.h"
#include "platform/spec/pod.h"

// An assignment's volumes, given files and host names, as the supervisor's volumes and mounts.
namespace picket::agent {

// Fails for a subPathExpr that leaves its volume.
Result<std::vector<platform::Mount>> mounts_of(const sched::PodSpec& pod, const sched::Container& container,
                                               Environment& environment);
// `spec` must have its limits and containers. Also adds the mounts that every container gets.
void add_volumes(platform::PodSpec& spec, const sched::Assignment& assignment, const NodeContext& context);

inline constexpr const char* kHostsVolume = ".hosts";
std::string hosts_lines(const std::vector<sched::HostAlias>& aliases);
// The name of the volume that holds the given files of this directory.
std::string given_volume(std::string directory);

// A container's own mount at that path wins.
void add_mount(platform::ContainerSpec& container, const platform::Mount& mount);

}  // namespace picket::agent
