#include "sched/kinds/cron_job/job_template.h"

#include "sched/validation/field.h"

namespace picket::sched {

VolcanoJob job_for(const VolcanoCronJob& cron_job, const Schedule& schedule, WallTime at, Seconds offset) {
  const Metadata& owner = cron_job.metadata;
  const Seconds unit(schedule.keeps_whole_minutes() ? 60 : 1);
  VolcanoJob job{.spec = cron_job.spec.job.spec};
  Metadata& metadata = job.metadata;
  metadata.name = ObjectName(fmt::format("{}-{}", likely_name(owner), at.time_since_epoch() / unit));
  metadata.name_space = owner.name_space;
  metadata.labels = cron_job.spec.job.metadata.labels;
  metadata.annotations = cron_job.spec.job.metadata.annotations;
  metadata.annotations[kScheduledAtAnnotation] = time_text(at, offset);
  metadata.owners.push_back({std::string(info(Kind::kVolcanoCronJob).api_version),
                             std::string(name_of(Kind::kVolcanoCronJob)), owner.name, owner.uid, true, true});
  return job;
}

VolcanoJob sample_job(const VolcanoCronJob& cron_job, const Schedule& schedule) {
  return job_for(cron_job, schedule, kClockSetFrom);
}

}  // namespace picket::sched
