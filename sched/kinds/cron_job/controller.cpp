#include "sched/kinds/cron_job/controller.h"

#include "base/check.h"
#include "sched/admission/admission.h"
#include "sched/admission/priority_classes.h"
#include "sched/admission/tenant_confinement.h"
#include "sched/kinds/cron_job/job_template.h"
#include "sched/model/values/names.h"
#include "sched/validation/validate.h"

namespace picket::sched {
namespace {

constexpr std::string_view kFailedCreate = "FailedCreate";

std::string unknown_zone(const ZoneName& zone) {
  return fmt::format("the leader has no time zone {}: check its spelling, and that tzdata is installed",
                     in_quotes(zone.text));
}

// One look at one CronJob.
class Visit {
 public:
  Visit(Cluster& cluster, VolcanoCronJob stored) : cluster_(cluster), cron_job_(std::move(stored)) {}

  void apply_decision() {
    CronJobStatus& status = cron_job_.status;
    status.reason.clear();
    status.message.clear();
    status.next.reset();
    review_jobs();
    const std::optional<WallTime> alarm = keep_schedule();
    cluster_.timetable.set_alarm(cron_job_.metadata.uid, alarm, status.reason == kFailedCreate);
    cluster_.update(std::move(cron_job_));
  }

 private:
  void hold(std::string_view reason, std::string message) {
    cron_job_.status.reason = reason;
    cron_job_.status.message = std::move(message);
  }

  void remove(Serial job) {
    const Object stored = cluster_.records().at(job);
    PICKET_CHECK(remove_object(cluster_, stored, {}).has_value());
  }

  void review_jobs() {
    CronJobStatus& status = cron_job_.status;
    const Timetable::Runs runs = cluster_.timetable.runs_of(cron_job_);
    status.last_succeeded = std::max(status.last_succeeded, runs.last_succeeded);
    status.active.clear();
    std::vector<Serial> succeeded;
    std::vector<Serial> failed;
    for (const Serial serial : runs.jobs) {
      const Object& job = cluster_.records().at(serial);
      const JobPhase phase = object_cast<VolcanoJob>(job).status.state.phase;
      if (is_finished(phase)) {
        (phase == JobPhase::kCompleted ? succeeded : failed).push_back(serial);
      } else {
        active_.push_back(serial);
        status.active.push_back(reference_to(job));
      }
    }
    keep_newest(succeeded, cron_job_.spec.successes_kept.value());
    keep_newest(failed, cron_job_.spec.failures_kept.value());
  }

  void keep_newest(const std::vector<Serial>& jobs, std::int32_t count) {
    for (std::size_t i = 0; i + static_cast<std::size_t>(count) < jobs.size(); ++i) remove(jobs[i]);
  }

  // Returns when to look again.
  std::optional<WallTime> keep_schedule() {
    CronJobStatus& status = cron_job_.status;
    const WallTime now = cluster_.now.wall;
    if (now < kClockSetFrom) {
      hold("ClockNotSet", "the leader's clock has not been set, and nothing runs until it is");
      return kClockSetFrom;
    }
    if (!status.settled_until) status.settled_until = std::max(now, status.last_scheduled.value_or(now));
    if (cron_job_.spec.suspend) return std::nullopt;
    const Result<Schedule> schedule = Schedule::parse(cron_job_.spec.schedule);
    if (!schedule) {  // A newer release took it.
      hold("InvalidSchedule", schedule.error().message);
      return std::nullopt;
    }
    const Zone zone = cluster_.timetable.zone_of(cron_job_);
    if (!zone) {
      hold("UnknownTimeZone", unknown_zone(cron_job_.spec.zone));
      return std::nullopt;
    }

    if (const std::optional<WallTime> due = schedule->last_within(*status.settled_until, now, zone))
      start_run(*schedule, *due, zone(*due));
    const WallTime settled = *status.settled_until;
    status.next = schedule->first_after(std::max(now, settled), zone);
    // Two leaders' clocks always differ a little.
    if (now + std::chrono::minutes(1) >= settled) return status.next;
    hold("ClockBehind",
         fmt::format("the leader's clock has gone back, and nothing runs until it passes {}; if "
                     "that time was wrong, delete the CronJob and create it again",
                     time_text(settled, zone(settled))));
    return settled;
  }

  // A run that is held stays owed until its deadline passes, or the next takes its place.
  void start_run(const Schedule& schedule, WallTime due, Seconds offset) {
    const CronJobSpec& spec = cron_job_.spec;
    CronJobStatus& status = cron_job_.status;
    const Seconds late = std::chrono::floor<Seconds>(cluster_.now.wall - due);
    if (spec.starting_deadline && late > *spec.starting_deadline) {
      status.settled_until = status.last_missed = due;
      return;
    }
    if (spec.concurrency == ConcurrencyPolicy::kForbid && !active_.empty()) {
      return hold("JobAlreadyActive",
                  fmt::format("a run waits for job {} to end", status.active.front().name));
    }
    const Verdict<> granted =
        check_still_granted(cluster_.records(), job_for(cron_job_, schedule, due, offset));
    if (!granted) return hold(kFailedCreate, granted.error().message);
    if (spec.concurrency == ConcurrencyPolicy::kReplace) {
      // What runs goes on if nothing could take its place. Quotas wait, since it may hold what they lack.
      Object trial = job_for(cron_job_, schedule, due, offset);
      if (const Verdict<> sound = prepare_object(cluster_, trial); !sound)
        return hold(kFailedCreate, sound.error().message);
      for (const Serial job : active_) remove(job);
      status.active.clear();
    }
    const Verdict<Serial> job = create_object(cluster_, job_for(cron_job_, schedule, due, offset));
    if (!job) return hold(kFailedCreate, job.error().message);
    status.active.push_back(reference_to(cluster_.records().at(*job)));
    status.settled_until = status.last_scheduled = due;
  }

  Cluster& cluster_;
  VolcanoCronJob cron_job_;
  std::vector<Serial> active_;
};

}  // namespace

Verdict<> check_cron_job(const Cluster& cluster, const Object& object) {
  if (kind_of(object) != Kind::kVolcanoCronJob) return {};
  const auto& cron_job = object_cast<VolcanoCronJob>(object);
  if (!cluster.timetable.zone_of(cron_job))
    return invalid(object, "spec.timeZone", unknown_zone(cron_job.spec.zone));
  Object job = sample_job(cron_job, Schedule::parse(cron_job.spec.schedule).value());
  PICKET_TRY(normalize(job));
  const QueueName& queue = object_cast<VolcanoJob>(job).spec.queue;
  if (cluster.records().find(ref_of(queue)) == nullptr)
    return invalid(object, "spec.jobTemplate.spec.queue", "there is no queue " + in_quotes(queue.text));
  const Verdict<> ranked = assign_priority(cluster.records(), job);
  if (ranked) return {};
  return invalid(object, "spec.jobTemplate." + ranked.error().field, ranked.error().message);
}

bool tend_cron_jobs(Cluster& cluster) {
  const Revision before = cluster.records().revision();
  for (const Uid& uid : cluster.timetable.take_due(cluster.now.wall)) {
    if (const auto* stored = object_cast<VolcanoCronJob>(cluster.records().find(uid)))
      Visit(cluster, *stored).apply_decision();
  }
  return cluster.records().revision() != before;
}

}  // namespace picket::sched
