#pragma once

#include "sched/state/cluster.h"

namespace picket::sched {

// For a deleted pod that has no process left. A node keeps a pod's output for as long as the pod has a
// record. So a pod that was evicted, or stopped by its own job, keeps a record that callers do not see, and
// the run that went wrong can still be read.
void erase_or_retain(Cluster& cluster, Pod pod);

}  // namespace picket::sched
