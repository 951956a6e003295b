#pragma once

#include "sched/model/pod/pod.h"

namespace picket::sched {

// Brings the conditions Ready and ContainersReady of a pod that has started into line with its status.
void update_readiness(Pod& pod, WallTime now);

}  // namespace picket::sched
