#include "sched/kinds/cron_job/protobuf.h"

#include <array>

namespace picket::sched {

ProtoFields batch_cron_job_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"CronJob", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"CronJob", 2, "spec", kMessage, kOmitEmpty, "CronJobSpec"},
      {"CronJob", 3, "status", kIgnored},
      {"CronJobSpec", 1, "schedule"},
      {"CronJobSpec", 2, "startingDeadlineSeconds", kInteger, kOptional},
      {"CronJobSpec", 3, "concurrencyPolicy"},
      {"CronJobSpec", 4, "suspend", kFlag, kOptional},
      {"CronJobSpec", 5, "jobTemplate", kMessage, kOmitEmpty, "JobTemplateSpec"},
      {"CronJobSpec", 6, "successfulJobsHistoryLimit", kInteger, kOptional},
      {"CronJobSpec", 7, "failedJobsHistoryLimit", kInteger, kOptional},
      {"CronJobSpec", 8, "timeZone", kText, kOptional},
      {"JobTemplateSpec", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"JobTemplateSpec", 2, "spec", kMessage, kOmitEmpty, "JobSpec"},
  });
  return kRows;
}

}  // namespace picket::sched
