#include <algorithm>

#include "sched/admission/update_rules.h"
#include "sched/kinds/batch_job/validation.h"
#include "sched/kinds/cron_job/controller.h"
#include "sched/kinds/cron_job/job_template.h"
#include "sched/kinds/cron_job/protobuf.h"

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

template <class Job>
Verdict<> normalize_cron_job(CronJobOf<Job>& cron_job) {
  auto& spec = cron_job.spec;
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
  Object job = job_for<Job>(cron_job, *schedule, kClockSetFrom);
  Verdict<> verdict = check_labels_and_annotations(metadata_of(job), Field{"metadata"});
  if constexpr (std::is_same_v<Job, BatchJob>) {
    if (verdict) verdict = normalize_as_template(object_cast<BatchJob>(job));
  } else if (verdict) {
    verdict = descriptor_of(job).normalize(job);
  }
  if (verdict) return {};
  return (at / "jobTemplate" / verdict.error().field).invalid(verdict.error().message);
}

void report_runs(const CronJobStatus& was, const CronJobStatus& is, Occurrences& found) {
  if (is.last_missed && is.last_missed != was.last_missed) {
    found.push_back(
        {Severity::kWarning, "MissSchedule",
         fmt::format("the run for {} was past its starting deadline", time_text(*is.last_missed, {}))});
  }
  if (!is.reason.empty() && is.message != was.message)
    found.push_back({Severity::kWarning, is.reason, is.message});
  if (is.last_scheduled && is.last_scheduled != was.last_scheduled) {
    const std::string job = is.active.empty() ? "a job" : "job " + is.active.back().name.text;
    found.push_back({Severity::kRoutine, "SuccessfulCreate",
                     fmt::format("created {} for {}", job, time_text(*is.last_scheduled, {}))});
  }
}

template <class Job>
class CronJobKind final : public Descriptor {
  using CronJob = CronJobOf<Job>;

 public:
  constexpr CronJobKind(std::string_view api_version, std::string_view short_names, StoreFormat since)
      : Descriptor({.kind = kKindOf<CronJob>,
                    .name = "CronJob",
                    .api_version = api_version,
                    .plural = "cronjobs",
                    .short_names = short_names,
                    .tenants = TenantAccess::kWrite,
                    .owns = kKindOf<Job>,
                    .since = since}) {}

  ProtoFields proto_fields() const override {
    return std::is_same_v<Job, BatchJob> ? batch_cron_job_proto_fields() : ProtoFields();
  }

  Verdict<> normalize(Object& object) const override {
    return normalize_cron_job<Job>(object_cast<CronJob>(object));
  }

  Verdict<> update(Object& stored, Object& object) const override {
    auto& kept = object_cast<CronJob>(stored);
    auto& given = object_cast<CronJob>(object);
    if (const std::optional<Field> image =
            removed_image(kept.spec.job.spec, given.spec.job.spec, {"spec.jobTemplate"}))
      return invalid(stored, image->path, kImageRemoved);
    // A new schedule counts from now, and owes nothing for the past.
    if (given.spec.schedule != kept.spec.schedule || given.spec.zone != kept.spec.zone)
      kept.status.settled_until.reset();
    return take_spec(kept, given);
  }

  std::optional<Submission> submission(Object& object) const override {
    auto& job = object_cast<CronJob>(object).spec.job;
    Submission named = submission_of(job.metadata, job.spec, {"spec.jobTemplate"});
    named.deferred = true;
    named.pods = 0;
    return named;
  }

  std::vector<std::string*> messages(Object& object) const override {
    return {&object_cast<CronJob>(object).status.message};
  }

  Cells columns(const Object& object, WallTime now) const override {
    const auto& cron_job = object_cast<CronJob>(object);
    const CronJobStatus& status = cron_job.status;
    Cells row = {{"SCHEDULE", cron_job.spec.schedule},
                 {"TIMEZONE", cron_job.spec.zone.empty() ? "UTC" : cron_job.spec.zone.text},
                 {"SUSPEND", cron_job.spec.suspend ? "True" : "False"},
                 {"ACTIVE", std::to_string(status.active.size())},
                 {"LAST SCHEDULE", status.last_scheduled ? age_text(now - *status.last_scheduled) : ""},
                 {"NEXT", status.next ? "in " + age_text(*status.next - now) : ""}};
    if constexpr (std::is_same_v<Job, BatchJob>)
      std::ranges::move(template_cells(cron_job.spec.job.spec), std::back_inserter(row));
    row.push_back(why_cell(status.message));
    return row;
  }

  Verdict<> admit(const Cluster& cluster, Object& given, const Object* /*stored*/) const override {
    const ZoneName& zone = object_cast<CronJob>(given).spec.zone;
    if (zone_named(cluster, zone)) return {};
    return invalid(given, "spec.timeZone", unknown_zone(zone));
  }

  void report(const Object& before, const Object& after, Occurrences& found) const override {
    report_runs(object_cast<CronJob>(before).status, object_cast<CronJob>(after).status, found);
  }

  std::unique_ptr<Controller> make_controller() const override { return make_cron_controller<Job>(); }
};

}  // namespace

const Descriptor& Registration<kKindOf<VolcanoCronJob>>::descriptor() {
  static constexpr CronJobKind<VolcanoJob> kDescriptor("batch.volcano.sh/v1alpha1", "cronvcjob,cronvj",
                                                       StoreFormat(1));
  return kDescriptor;
}

const Descriptor& Registration<kKindOf<BatchCronJob>>::descriptor() {
  static constexpr CronJobKind<BatchJob> kDescriptor("batch/v1", "cj", StoreFormat(2));
  return kDescriptor;
}

}  // namespace picket::sched
