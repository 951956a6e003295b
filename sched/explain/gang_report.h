#pragma once

#include "sched/explain/report_types.h"
#include "sched/state/cluster.h"

namespace picket::sched {

// Of a Job, a PodGroup or a pod. A pod that has no node yet waits for whatever its gang does.
GangReport gang_report_of(const Cluster& cluster, Serial serial, NodesListed listed);

}  // namespace picket::sched
