#pragma once

#include "sched/state/cluster.h"

namespace picket::sched {

// Sets the NetworkMode of the object's pod specs. An object keeps its mode for life, and a job has that of
// its CronJob, so what was stored in format 1 stays on the node's network. `stored` is null for a new object.
Verdict<> assign_network_mode(const Cluster& cluster, Object& object, const Object* stored);

}  // namespace picket::sched
