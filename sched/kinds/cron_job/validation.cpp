#include <algorithm>

#include "sched/kinds/cron_job/job_template.h"
#include "sched/validation/kinds.h"

namespace picket::sched {
namespace {

constexpr std::size_t kCronJobNameMax = 52;  // A job's name adds a dash and up to ten digits.

// It becomes part of a path, so it has no dots.
Result<> check_zone_name(std::string_view name) {
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("/_+-").find(c) != std::string_view::npos;
  };
  // What these stand for would change with the leader.
  const bool local = name == "Local" || name.ends_with("localtime");
  const bool empty_part = std::ranges::count(split(name, '/'), "") > 0;
  if (name.size() <= kLabelLengthMax && std::ranges::all_of(name, allowed) && !local && !empty_part)
    return {};
  return fail(in_quotes(name) + " must be a zone's name, such as Europe/Berlin");
}

}  // namespace

Verdict<> normalize_kind(VolcanoCronJob& cron_job) {
  CronJobSpec& spec = cron_job.spec;
  const Field at{"spec"};
  PICKET_TRY(Field{"metadata.name"}.check(check_dns_name(likely_name(cron_job.metadata), kCronJobNameMax)));
  const Result<Schedule> schedule = Schedule::parse(spec.schedule);
  if (!schedule) return (at / "schedule").invalid(schedule.error().message);
  PICKET_TRY((at / "timeZone").check(check_zone_name(spec.zone.text)));
  PICKET_TRY((at / "startingDeadlineSeconds")
                 .check(check_range(spec.starting_deadline.value_or(Seconds(0)).count(), 0, INT32_MAX)));
  spec.successes_kept = spec.successes_kept.value_or(3);
  spec.failures_kept = spec.failures_kept.value_or(1);
  PICKET_TRY((at / "successfulJobsHistoryLimit").check(check_range(*spec.successes_kept, 0, INT32_MAX)));
  PICKET_TRY((at / "failedJobsHistoryLimit").check(check_range(*spec.failures_kept, 0, INT32_MAX)));

  // The template stays as it was written, so that a default follows a later change of what it comes from.
  VolcanoJob job = sample_job(cron_job, *schedule);
  Verdict<> verdict = check_labels_and_annotations(job.metadata, Field{"metadata"});
  if (verdict) verdict = normalize_kind(job);
  if (verdict) return {};
  return (at / "jobTemplate" / verdict.error().field).invalid(verdict.error().message);
}

}  // namespace picket::sched
