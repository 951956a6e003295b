#pragma once

#include "sched/explain/report_types.h"
#include "sched/state/cluster.h"

namespace picket::sched {

// What `picket why` shows for a workload, a PodGroup or a pod. An unbound pod has its gang's pending reasons.
GangReport gang_report_of(const Cluster& cluster, Serial serial, NodesListed listed);

}  // namespace picket::sched
