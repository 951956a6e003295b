#pragma once

#include "sched/objects/pod.h"

namespace picket::sched {

// Brings the conditions Ready and ContainersReady of a pod that has started into line with its status.
void settle_readiness(Pod& pod, WallTime now);

}  // namespace picket::sched
