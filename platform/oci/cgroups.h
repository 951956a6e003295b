#pragma once

#include <vector>

#include "platform/cgroup.h"
#include "platform/oci/bundle.h"

namespace picket::platform::oci {

constexpr const char* kRuntimeCgroup = "/run";

// Left to itself, a runtime makes cgroups in every hierarchy and switches controllers on all the way down to
// them. So in the caller's mount namespace, /sys/fs/cgroup comes to hold only a cgroup beneath the pod's.
// Returns the mounts that let the container read its pod's limits.
Result<std::vector<DeviceMount>> narrow_cgroups(const PodCgroup& pod, std::size_t container,
                                                const Bundle& bundle);

}  // namespace picket::platform::oci
