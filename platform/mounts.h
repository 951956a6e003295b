#pragma once

#include <string>

#include "base/result.h"
#include "platform/pod.h"
#include "platform/pod_directory.h"

// A container's own view of the node's files, and its host name. Nothing here changes the node's.
namespace picket::platform {

inline bool has_own_view(const ContainerSpec& spec) { return !spec.mounts.empty() || !spec.hostname.empty(); }

// Whether this agent's containers can have one. Until they can, each call forks to find out.
Result<> check_private_mounts();

// These two are for a process with one thread, between fork and exec. `scratch` stays in reach at its path.
Result<> enter_own_view(const ContainerSpec& spec, const PodDirectory& pod, const std::string& scratch);
Result<> enter_view_of(Pid process);

}  // namespace picket::platform
