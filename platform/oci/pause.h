#pragma once

#include "platform/linux/cgroup.h"

namespace picket::platform::oci {

// Returns the init of the PID namespace that a pod's containers share, and forks one if there is none. That
// process reaps orphans, has no privilege, sees no file, and ends on SIGTERM. The caller must have only one
// thread, and all signals blocked.
Result<Pid> find_or_start_pause(const PodCgroup& pod);

}  // namespace picket::platform::oci
