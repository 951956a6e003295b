#include "sched/kinds/cron_job/job_template.h"

#include "sched/validation/field.h"

namespace picket::sched {

Job job_for(const CronJob& cron_job, const Schedule& schedule, WallTime at, Seconds offset) {
  const Metadata& owner = cron_job.metadata;
  const Seconds unit(schedule.keeps_whole_minutes() ? 60 : 1);
  Job job{.spec = cron_job.spec.job.spec};
  Metadata& metadata = job.metadata;
  metadata.name = ObjectName(fmt::format("{}-{}", likely_name(owner), at.time_since_epoch() / unit));
  metadata.name_space = owner.name_space;
  metadata.labels = cron_job.spec.job.metadata.labels;
  metadata.annotations = cron_job.spec.job.metadata.annotations;
  metadata.annotations[kScheduledAtAnnotation] = time_text(at, offset);
  metadata.owners.push_back({std::string(info(Kind::kCronJob).api_version),
                             std::string(name_of(Kind::kCronJob)), owner.name, owner.uid, true, true});
  return job;
}

Job sample_job(const CronJob& cron_job, const Schedule& schedule) {
  return job_for(cron_job, schedule, kClockSetFrom);
}

}  // namespace picket::sched
