#pragma once

#include "sched/kinds/batch_job/job.h"

namespace picket::sched {

// Fills in Kubernetes' defaults, and makes Kubernetes' checks.
Verdict<> normalize_job(BatchJob& job);
// For a job that is new or grows. Any other update is spared this check, since admission has added to the
// template.
Verdict<> check_size(const BatchJobSpec& spec);
// All the checks of a job that a CronJob would make.
Verdict<> normalize_as_template(BatchJob& job);

}  // namespace picket::sched
