#pragma once

#include "sched/model/pod/pod.h"

namespace picket::sched {

// Adds the parts of Kubernetes' pod status that follow from the rest, and so are not stored.
void complete_status(Pod& pod);

}  // namespace picket::sched
