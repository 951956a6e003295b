#pragma once

#include "sched/kinds/volcano_job/job.h"
#include "sched/validation/pod_spec.h"

namespace picket::sched {

// Fills in the job's defaults, and checks all of it but its metadata.
Verdict<> normalize_job(VolcanoJob& job);

// Parts of normalize_job().
Verdict<> normalize_lifecycle(VolcanoJobSpec& spec, const Field& at);
Verdict<> check_plugins(const VolcanoJob& job);

}  // namespace picket::sched
