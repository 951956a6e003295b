#pragma once

#include "sched/kinds/volcano_job/job.h"

namespace picket::sched {

// Whether the job's author allows a rerun, by picket/requeue, volcano.sh/preemptable, or a policy that
// restarts on PodFailed or PodEvicted.
bool is_restartable(const VolcanoJob& job, const Role& role);

// Whether the policy lists the event, or `*`.
bool lists_event(const Policy& policy, JobEvent event);

}  // namespace picket::sched
