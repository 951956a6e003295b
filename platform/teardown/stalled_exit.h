#pragma once

#include <optional>

#include "platform/linux/proc.h"

namespace picket::platform {

// A process that has begun to exit and is blocked before the end. Neither SIGCHLD nor a pidfd reports that.
struct StalledExit {
  std::optional<int> wait_status;
};

std::optional<StalledExit> stalled_exit(Process main);

}  // namespace picket::platform
