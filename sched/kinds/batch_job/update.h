#pragma once

#include "sched/kinds/batch_job/job.h"

namespace picket::sched {

// Moves into `kept` the fields that Kubernetes lets a caller change, and refuses any other change.
Verdict<> update_job(BatchJob& kept, BatchJob& given);

}  // namespace picket::sched
