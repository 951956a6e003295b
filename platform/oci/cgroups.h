#pragma once

#include <vector>

#include "platform/monitor/start_process.h"
#include "platform/oci/bundle.h"

namespace picket::platform::oci {

// Left to itself, a runtime makes cgroups in every hierarchy and switches controllers on all the way down to
// them. So in the caller's mount namespace, /sys/fs/cgroup comes to hold only the parent of the container's
// cgroup. Returns the mounts that let the container read its own limits.
Result<std::vector<DeviceMount>> narrow_cgroups(const StartRequest& request, const Bundle& bundle);

}  // namespace picket::platform::oci
