#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "platform/spec/pod.h"
#include "platform/state/pod_directory.h"

// A container's own view of the node's files, and its host name. Nothing here changes the node's.
namespace picket::platform {

inline bool needs_own_mounts(const ContainerSpec& spec) {
  return !spec.mounts.empty() || !spec.hostname.empty();
}

// Whether this agent's containers can have one. Until they can, each call forks to find out.
Result<> check_private_mounts();

// These two are for a process with one thread, between fork and exec. `scratch` stays in reach at its path.
Result<> enter_own_mounts(const ContainerSpec& spec, const PodDirectory& pod, const std::string& scratch);
Result<> join_mounts_of(Pid process);

// The same in steps, for a container that has a root directory of its own.
struct StagedMount {
  Mount wanted;
  std::string path;
  bool point_only = false;  // Another will mount it.
};

Result<> enter_private_mounts();
// Binds the volume at `path`, which it makes. `user` is the container's.
Result<> stage_mount(const Mount& wanted, const PodDirectory& pod, std::optional<UserId> user,
                     const std::string& path);
// Moves them to their targets, outer ones first. The caller's root directory is the container's, with /proc.
Result<> place_in_own_root(std::vector<StagedMount> mounts);

}  // namespace picket::platform
