#pragma once

#include "sched/kinds/batch_job/job.h"

namespace picket::sched {

// Fills in Kubernetes' defaults, and makes Kubernetes' checks.
Verdict<> normalize_job(BatchJob& job);
// All the checks of a job that a CronJob would make.
Verdict<> normalize_as_template(BatchJob& job);

}  // namespace picket::sched
