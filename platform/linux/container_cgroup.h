#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "platform/linux/cgroup.h"

// Where a container's processes and limits are. A pod's only container uses the pod's cgroup, unless it has
// an image. Any other has `container-<n>` beneath that, and in an image `container-<n>/run`.
namespace picket::platform {

// An OCI runtime is shown only `container-<n>`, and puts the container in this child of it.
constexpr const char* kRuntimeCgroup = "run";

bool has_container_cgroups(const std::vector<ContainerSpec>& containers);
std::string container_cgroup_name(std::size_t index);

// Creates the cgroup unless it exists, and sets its limits.
Result<PodCgroup> make_container_cgroup(const PodCgroup& pod, const std::vector<ContainerSpec>& containers,
                                        std::size_t index);

}  // namespace picket::platform
