#pragma once

#include "sched/kinds/batch_job/job.h"

namespace picket::sched {

// A pod for the job, with a generateName and no name. `index` counts only in an Indexed job.
Pod make_pod(const BatchJob& job, std::int32_t index);

// The PodGroup that those annotations name, whether or not the group exists.
std::optional<Ref> group_of_pods(const BatchJob& job);

}  // namespace picket::sched
