#pragma once

#include "sched/kinds/cron_job/cron_job.h"
#include "sched/kinds/cron_job/schedule.h"
#include "sched/validation/field.h"

namespace picket::sched {

// `kubectl create job --from` sets it. As in Kubernetes, concurrencyPolicy leaves such a job alone.
inline constexpr const char* kManualRunAnnotation = "cronjob.kubernetes.io/instantiate";

// The annotation that tells a job which time it was made for.
template <class Job>
inline constexpr const char* kScheduledAtAnnotation =
    std::is_same_v<Job, BatchJob> ? "batch.kubernetes.io/cronjob-scheduled-timestamp"
                                  : "volcano.sh/cronjob-scheduled-timestamp";

// The job for the run that is due at `at`, not yet admitted.
template <class Job>
Job job_for(const CronJobOf<Job>& cron_job, const Schedule& schedule, WallTime at, Seconds offset = {}) {
  const Metadata& owner = cron_job.metadata;
  const Seconds unit(schedule.keeps_whole_minutes() ? 60 : 1);
  Job job{.spec = cron_job.spec.job.spec};
  Metadata& metadata = job.metadata;
  metadata.name = ObjectName(fmt::format("{}-{}", likely_name(owner), at.time_since_epoch() / unit));
  metadata.name_space = owner.name_space;
  metadata.labels = cron_job.spec.job.metadata.labels;
  metadata.annotations = cron_job.spec.job.metadata.annotations;
  metadata.annotations.erase(kManualRunAnnotation);  // Or the run would escape the concurrency policy.
  metadata.annotations[kScheduledAtAnnotation<Job>] = time_text(at, offset);
  metadata.owners.push_back(controller_reference(kKindOf<CronJobOf<Job>>, owner));
  return job;
}

}  // namespace picket::sched
