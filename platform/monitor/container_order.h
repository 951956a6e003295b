#pragma once

#include <span>

#include "platform/monitor/container.h"

// The order in which a pod's containers start and stop. Each call goes as far as it can without waiting, and
// the monitor repeats it after every event.
namespace picket::platform {

// Starts init containers and sidecars one by one, then the main containers together, though each after the
// postStart hook of the one before. Also restarts containers that are due.
void start_in_order(std::span<Container> containers);
// Stops all containers but the sidecars together, then the sidecars one by one in reverse order.
void stop_in_order(std::span<Container> containers);

}  // namespace picket::platform
