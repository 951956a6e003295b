#include "sched/kinds/cron_job/controller.h"

#include <algorithm>

#include "sched/admission/admission.h"
#include "sched/admission/tenant_confinement.h"
#include "sched/kinds/cron_job/job_template.h"
#include "sched/lifecycle/deletion.h"

namespace picket::sched {
namespace {

constexpr std::string_view kFailedCreate = "FailedCreate";

template <class Job>
constexpr TimerPurpose kCronTimers = controller_timers(kKindOf<CronJobOf<Job>>);

// Brings one CronJob up to date: its history, its runs that are due, and its status.
template <class Job>
class CronSync {
 public:
  CronSync(Cluster& cluster, CronJobOf<Job> stored) : cluster_(cluster), cron_job_(std::move(stored)) {}

  // Returns whether admission refused a job, which a later change may put right.
  bool run(std::optional<WallTime> last_succeeded) {
    CronJobStatus& status = cron_job_.status;
    status.reason.clear();
    status.message.clear();
    status.next.reset();
    status.last_succeeded = std::max(status.last_succeeded, last_succeeded);
    review_jobs();
    const Timer timer{kCronTimers<Job>, cron_job_.metadata.created_in};
    const std::optional<WallTime> next = keep_schedule();
    next ? cluster_.wall_timers.set(timer, *next) : cluster_.wall_timers.cancel(timer);
    const bool refused = status.reason == kFailedCreate;
    cluster_.update(std::move(cron_job_));
    return refused;
  }

 private:
  void set_reason(std::string_view reason, std::string message) {
    cron_job_.status.reason = reason;
    cron_job_.status.message = std::move(message);
  }

  void review_jobs() {
    CronJobStatus& status = cron_job_.status;
    status.active.clear();
    std::vector<Serial> succeeded;
    std::vector<Serial> failed;
    for (const Serial serial : cluster_.dependents_of(cron_job_.metadata)) {
      const Object& job = cluster_.records().at(serial);
      const JobSummary summary = job_summary_of(job).value();
      if (summary.is_finished()) {
        (summary.progress == JobProgress::kCompleted ? succeeded : failed).push_back(serial);
      } else if (!metadata_of(job).annotations.contains(kManualRunAnnotation)) {
        active_.push_back(serial);
        status.active.push_back(reference_to(job));
      }
    }
    keep_newest(succeeded, cron_job_.spec.successes_kept.value());
    keep_newest(failed, cron_job_.spec.failures_kept.value());
  }

  void keep_newest(const std::vector<Serial>& jobs, std::int32_t count) {
    for (std::size_t i = 0; i + static_cast<std::size_t>(count) < jobs.size(); ++i)
      delete_object(cluster_, jobs[i]);
  }

  // Returns when to look again.
  std::optional<WallTime> keep_schedule() {
    CronJobStatus& status = cron_job_.status;
    const WallTime now = cluster_.now.wall;
    if (now < kClockSetFrom) {
      set_reason("ClockNotSet", "the leader's clock has not been set, and nothing runs until it is");
      return kClockSetFrom;
    }
    if (!status.settled_until) status.settled_until = std::max(now, status.last_scheduled.value_or(now));
    if (cron_job_.spec.suspend) return std::nullopt;
    const Result<Schedule> schedule = Schedule::parse(cron_job_.spec.schedule);
    if (!schedule) {  // A newer release took it.
      set_reason("InvalidSchedule", schedule.error().message);
      return std::nullopt;
    }
    const Zone zone = zone_named(cluster_, cron_job_.spec.zone);
    if (!zone) {
      set_reason("UnknownTimeZone", unknown_zone(cron_job_.spec.zone));
      return std::nullopt;
    }

    if (const std::optional<WallTime> due = schedule->last_within(*status.settled_until, now, zone))
      start_run(*schedule, *due, zone(*due));
    const WallTime settled = *status.settled_until;
    status.next = schedule->first_after(std::max(now, settled), zone);
    // Two leaders' clocks always differ a little.
    if (now + std::chrono::minutes(1) >= settled) return status.next;
    set_reason("ClockBehind",
               fmt::format("the leader's clock has gone back, and nothing runs until it passes {}; if "
                           "that time was wrong, delete the CronJob and create it again",
                           time_text(settled, zone(settled))));
    return settled;
  }

  // A run that is held stays owed until its deadline passes, or the next takes its place.
  void start_run(const Schedule& schedule, WallTime due, Seconds offset) {
    const auto& spec = cron_job_.spec;
    CronJobStatus& status = cron_job_.status;
    const Seconds late = std::chrono::floor<Seconds>(cluster_.now.wall - due);
    if (spec.starting_deadline && late > *spec.starting_deadline) {
      status.settled_until = status.last_missed = due;
      return;
    }
    if (spec.concurrency == ConcurrencyPolicy::kForbid && !active_.empty()) {
      return set_reason("JobAlreadyActive",
                        fmt::format("a run waits for job {} to end", status.active.front().name));
    }
    const Verdict<> granted =
        check_still_granted(cluster_.records(), job_for<Job>(cron_job_, schedule, due, offset));
    if (!granted) return set_reason(kFailedCreate, granted.error().message);
    if (spec.concurrency == ConcurrencyPolicy::kReplace) {
      // What runs goes on if nothing could take its place. Quotas wait, since it may hold what they lack.
      Object trial = job_for<Job>(cron_job_, schedule, due, offset);
      if (const Verdict<> sound = prepare_object(cluster_, trial); !sound)
        return set_reason(kFailedCreate, sound.error().message);
      for (const Serial job : active_) delete_object(cluster_, job);
      status.active.clear();
    }
    const Verdict<Serial> job = create_object(cluster_, job_for<Job>(cron_job_, schedule, due, offset));
    if (!job) return set_reason(kFailedCreate, job.error().message);
    status.active.push_back(reference_to(cluster_.records().at(*job)));
    status.settled_until = status.last_scheduled = due;
  }

  Cluster& cluster_;
  CronJobOf<Job> cron_job_;
  std::vector<Serial> active_;
};

template <class Job>
class CronController final : public Controller {
 public:
  [[nodiscard]] std::unique_ptr<Controller> clone() const override {
    return std::make_unique<CronController>(*this);
  }

  void observe(Cluster& cluster, const Change& change) override {
    const Object& object = change.latest();
    if (holds<Pod>(object) || holds<Node>(object)) return;
    if (holds<CronJobOf<Job>>(object)) {
      dirty_.try_emplace(metadata_of(object).uid);
      if (!change.after) cluster.wall_timers.cancel({kCronTimers<Job>, metadata_of(object).created_in});
      return;
    }
    if (holds<Job>(object)) {
      observe_job(cluster, change.before.get());
      observe_job(cluster, change.after.get());
    }
    if (change.after && info(object.kind()).is_job) return;
    for (const Uid& uid : std::exchange(refused_, {})) dirty_.try_emplace(uid);
  }

  void reconcile_after_scheduling(Cluster& cluster) override {
    const Records& records = cluster.records();
    const auto mark_dirty = [&](Serial serial) {
      cluster.shrink_caches();
      dirty_.try_emplace(metadata_of(records.at(serial)).uid);
    };
    // After the clock has been set back, every timer is too late.
    if (cluster.now.wall < std::exchange(last_seen_, cluster.now.wall))
      std::ranges::for_each(records.list(kKindOf<CronJobOf<Job>>, {}), mark_dirty);
    while (const std::optional<Timer> due = cluster.wall_timers.take_due(kCronTimers<Job>, cluster.now.wall))
      mark_dirty(due->subject);

    for (const auto& [uid, last_succeeded] : std::exchange(dirty_, {})) {
      if (!last_succeeded && cluster.budget.is_spent()) {
        dirty_.try_emplace(uid);
        continue;
      }
      cluster.shrink_caches();
      const auto* stored = object_cast<CronJobOf<Job>>(records.find(uid));
      const bool refused = stored != nullptr && CronSync<Job>(cluster, *stored).run(last_succeeded);
      refused ? void(refused_.insert(uid)) : void(refused_.erase(uid));
    }
  }

 private:
  void observe_job(const Cluster& cluster, const Object* job) {
    const std::optional<Owner> owner = job != nullptr ? owner_of(*job) : std::nullopt;
    const Object* cron_job = owner ? cluster.records().find(owner->reference->uid) : nullptr;
    if (cron_job == nullptr || metadata_of(*cron_job).name_space != metadata_of(*job).name_space) return;
    std::optional<WallTime>& last_succeeded = dirty_[owner->reference->uid];
    const JobSummary summary = job_summary_of(*job).value();
    if (summary.progress == JobProgress::kCompleted) last_succeeded = std::max(last_succeeded, summary.since);
  }

  // Each with the latest success of its jobs, since a job may be deleted in the step that completes it.
  std::map<Uid, std::optional<WallTime>> dirty_;
  std::set<Uid> refused_;  // These try again after any change that might let their job be admitted.
  WallTime last_seen_;
};

}  // namespace

std::string unknown_zone(const ZoneName& zone) {
  return fmt::format("the leader has no time zone {}: check its spelling, and that tzdata is installed",
                     in_quotes(zone.text));
}

Zone zone_named(const Cluster& cluster, const ZoneName& name) {
  if (name.empty() || name.text == "UTC" || name.text == "Etc/UTC")
    return [](WallTime) { return Seconds(0); };
  return cluster.zones ? cluster.zones(name) : Zone();
}

template <class Job>
std::unique_ptr<Controller> make_cron_controller() {
  return std::make_unique<CronController<Job>>();
}

template std::unique_ptr<Controller> make_cron_controller<VolcanoJob>();
template std::unique_ptr<Controller> make_cron_controller<BatchJob>();

}  // namespace picket::sched
