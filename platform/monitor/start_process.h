#pragma once

#include "platform/linux/child_process.h"

namespace picket::platform {

// Forks a process of a container, and does not wait for it. The caller must have only one thread.
Result<Child> start_process(const StartRequest& request);

}  // namespace picket::platform
