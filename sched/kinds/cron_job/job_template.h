#pragma once

#include "sched/kinds/cron_job/schedule.h"

namespace picket::sched {

// A clock that reads earlier has not been set: it counts from 1970, or from its firmware's date.
inline constexpr WallTime kClockSetFrom = std::chrono::sys_days(std::chrono::year(2025) / 1 / 1);

// The job for the run that is due at `at`, not yet admitted.
VolcanoJob job_for(const VolcanoCronJob& cron_job, const Schedule& schedule, WallTime at,
                   Seconds offset = {});
// One like those that it will make, for checking.
VolcanoJob sample_job(const VolcanoCronJob& cron_job, const Schedule& schedule);

}  // namespace picket::sched
