#pragma once

#include "sched/outlook.h"
#include "sched/state/cluster.h"

namespace picket::sched {

// Of a Job, a PodGroup or a pod. A pod that has no node yet waits for whatever its gang does.
Outlook outlook_of(const Cluster& cluster, Serial serial, NodesListed listed);

}  // namespace picket::sched
