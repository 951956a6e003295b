#pragma once

#include "sched/explain/report_types.h"
#include "sched/queue/pending_queue.h"

namespace picket::sched {

// What `picket why` shows for a workload, a PodGroup or a pod. An unbound pod has its gang's pending reasons.
GangReport gang_report_of(const Cluster& cluster, const PendingQueue& pending, Serial serial,
                          NodesListed listed);

}  // namespace picket::sched
