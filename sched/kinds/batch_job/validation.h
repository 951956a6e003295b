#pragma once

#include "sched/kinds/batch_job/job.h"

namespace picket::sched {

// Fills in Kubernetes' defaults, and makes Kubernetes' checks.
Verdict<> normalize_job(BatchJob& job);

}  // namespace picket::sched
