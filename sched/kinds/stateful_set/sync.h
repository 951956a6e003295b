#pragma once

#include "sched/kinds/apps/app_pods.h"
#include "sched/kinds/apps/work_queue.h"

namespace picket::sched {

// Creates and deletes the set's pods and claims, and stores its status. `force_deleted` has the pods that no
// name finds any more, and that may still run.
AppSyncOutcome sync_stateful_set(Cluster& cluster, Serial set, const AppPods& pods,
                                 const std::multiset<Ref>& force_deleted);

}  // namespace picket::sched
