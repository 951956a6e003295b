#pragma once

#include "sched/kinds/batch_job/job.h"
#include "sched/kinds/volcano_job/job.h"
#include "sched/model/values/reference.h"
#include "sched/model/values/time_zone.h"

namespace picket::sched {

enum class ConcurrencyPolicy : std::uint8_t { kAllow, kForbid, kReplace };
constexpr auto names(ConcurrencyPolicy) { return spellings("Allow", "Forbid", "Replace"); }

template <class JobSpec>
struct JobTemplate {
  Metadata metadata;
  JobSpec spec;
  Unread unread;

  bool operator==(const JobTemplate&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "metadata", self.metadata);
    visit(2, "spec", self.spec);
  }
};

template <class JobSpec>
struct CronJobSpec {
  std::string schedule;
  ZoneName zone;  // Empty for UTC.
  ConcurrencyPolicy concurrency = ConcurrencyPolicy::kAllow;
  std::optional<Seconds> starting_deadline;
  bool suspend = false;
  JobTemplate<JobSpec> job;
  std::optional<std::int32_t> successes_kept;
  std::optional<std::int32_t> failures_kept;
  Unread unread;

  bool operator==(const CronJobSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "schedule", self.schedule);
    visit(2, "timeZone", self.zone);
    visit(3, "concurrencyPolicy", self.concurrency);
    visit(4, "startingDeadlineSeconds", self.starting_deadline);
    visit(5, "suspend", self.suspend);
    visit(6, "jobTemplate", self.job);
    visit(7, "successfulJobsHistoryLimit", self.successes_kept);
    visit(8, "failedJobsHistoryLimit", self.failures_kept);
  }
};

struct CronJobStatus {
  std::vector<ObjectReference> active;
  std::optional<WallTime> last_scheduled;
  std::optional<WallTime> last_succeeded;
  std::optional<WallTime> last_missed;
  std::optional<WallTime> next;
  std::string reason;  // Why the schedule is not being kept.
  std::string message;
  // No run is owed for this time or an earlier one. It is stored with the job that a run makes, so that
  // neither another leader nor a clock that steps back can repeat the run. Unset until the leader's clock has
  // been set.
  std::optional<WallTime> settled_until;
  Unread unread;

  bool operator==(const CronJobStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "active", self.active);
    visit(2, "lastScheduleTime", self.last_scheduled);
    visit(3, "lastSuccessfulTime", self.last_succeeded);
    visit(4, "lastMissedTime", self.last_missed);
    visit(5, "nextScheduleTime", self.next);
    visit(6, "reason", self.reason);
    visit(7, "message", self.message);
    visit.internal(8, self.settled_until);
  }
};

// Volcano's CronJob and Kubernetes' differ only in the job that they make.
template <class Job>
using CronJobOf = Resource<CronJobSpec<decltype(Job::spec)>, CronJobStatus>;
using VolcanoCronJob = CronJobOf<VolcanoJob>;
using BatchCronJob = CronJobOf<BatchJob>;

template <>
inline constexpr Kind kKindOf<VolcanoCronJob> = Kind{11};
template <>
inline constexpr Kind kKindOf<BatchCronJob> = Kind{14};

template <>
struct Registration<kKindOf<VolcanoCronJob>> {
  using Type = VolcanoCronJob;
  static const Descriptor& descriptor();
};

template <>
struct Registration<kKindOf<BatchCronJob>> {
  using Type = BatchCronJob;
  static const Descriptor& descriptor();
};

}  // namespace picket::sched
