#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "platform/spec/pod.h"
#include "platform/state/pod_directory.h"

// A container's mount and UTS namespaces. Nothing here changes the node's mounts or host name.
namespace picket::platform {

inline bool needs_own_mounts(const ContainerSpec& spec) {
  return !spec.mounts.empty() || !spec.hostname.empty();
}

// Whether this agent may create mount namespaces. Each call forks to find out, until one succeeds.
Result<> check_private_mounts();

// These two are for a process with one thread, between fork and exec. `scratch` stays reachable at its path.
Result<> enter_own_mounts(const ContainerSpec& spec, const PodDirectory& pod, const std::string& scratch);
Result<> join_mounts_of(Pid process);

// The same in separate steps, for a container that has a root directory of its own.
struct StagedMount {
  Mount wanted;
  std::string path;
  bool point_only = false;  // Only make the mount point, for the OCI runtime to mount on.
};

Result<> enter_private_mounts();
// Creates `path`, and binds the volume there. `user` is the container's.
Result<> stage_mount(const Mount& wanted, const PodDirectory& pod, std::optional<UserId> user,
                     const std::string& path);
// Moves the staged mounts to their targets, outer ones first. The caller's root directory must be the
// container's, with /proc mounted.
Result<> place_in_own_root(std::vector<StagedMount> mounts);

}  // namespace picket::platform
