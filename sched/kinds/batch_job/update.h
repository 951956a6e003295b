#pragma once

#include "sched/kinds/batch_job/job.h"

namespace picket::sched {

// Takes what Kubernetes lets a caller change of a job, and refuses the rest.
Verdict<> update_job(BatchJob& kept, BatchJob& given);

}  // namespace picket::sched
