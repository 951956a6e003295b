#pragma once

#include <vector>

#include "platform/linux/child_process.h"
#include "platform/oci/bundle.h"

namespace picket::platform::oci {

// An OCI runtime would create cgroups in every hierarchy, and enable controllers in all their ancestors. To
// prevent that, this replaces /sys/fs/cgroup in the caller's mount namespace with only the parent of the
// container's cgroup. Returns the mounts that let the container read its own limits.
Result<std::vector<DeviceMount>> narrow_cgroups(const StartRequest& request, const Bundle& bundle);

}  // namespace picket::platform::oci
