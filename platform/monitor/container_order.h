#pragma once

#include <span>

#include "platform/monitor/container.h"

// The order in which a pod's containers start and stop. Each call goes as far as it can without waiting, and
// is repeated after anything has happened.
namespace picket::platform {

// Init containers and sidecars one by one, then the main containers together, though each after the postStart
// hook of the one before. Restarts too.
void start_in_order(std::span<Container> containers);
// All but the sidecars together, then the sidecars one by one, the last first.
void stop_in_order(std::span<Container> containers);

}  // namespace picket::platform
