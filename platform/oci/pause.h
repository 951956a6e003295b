#pragma once

#include "platform/linux/cgroup.h"

namespace picket::platform::oci {

// The init of the PID namespace that a pod's containers share, forked unless there is one. It reaps their
// orphans, has no privilege and sees no file, and ends on SIGTERM. The caller must have only one thread, and
// all signals blocked.
Result<Pid> find_or_start_pause(const PodCgroup& pod);

}  // namespace picket::platform::oci
