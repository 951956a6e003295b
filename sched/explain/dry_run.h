#pragma once

#include "sched/explain/report_types.h"
#include "sched/model/pod/tenant.h"
#include "sched/queue/pending_queue.h"

namespace picket::sched {

// Applies the objects in order to a copy of the cluster, which the caller then discards. The real scheduling
// cycle decides, so the answer cannot differ from what would happen. If time is up, the result is
// incomplete.
DryRunResult simulate_apply(Cluster& cluster, PendingQueue& pending,
                            const std::vector<EncodedObject>& objects, const Author& author,
                            const TimeIsUp& time_is_up);

}  // namespace picket::sched
