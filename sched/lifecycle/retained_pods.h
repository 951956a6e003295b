#pragma once

#include "sched/state/cluster.h"

// A node keeps a pod's output for as long as the pod has a record. So a Job's pod that was stopped by its job
// or evicted leaves a hidden one, and the run that went wrong can still be read.
namespace picket::sched {

// For a deleted pod that is done with: erases it, or makes it a remnant.
void erase_or_retain(Cluster& cluster, Pod pod);

}  // namespace picket::sched
