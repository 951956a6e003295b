#include <gmock/gmock.h>

#include "base/text.h"
#include "sched/events/occurrences.h"
#include "sched/kinds/cron_job/job_template.h"
#include "sched/kinds/registry.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace cron_test {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr WallTime utc(int year, int month, int day, int hour = 0, int minute = 0) {
  return std::chrono::sys_days(std::chrono::year(year) / month / day) + hour * 1h + minute * 1min;
}

Seconds no_offset(WallTime /*time*/) { return 0s; }
Seconds berlin(WallTime time) { return time >= utc(2026, 3, 29, 1) && time < utc(2026, 10, 25, 1) ? 2h : 1h; }

// The next three times, or why it is refused.
std::string times_of(std::string_view text, WallTime from, const Zone& zone = no_offset) {
  const Result<Schedule> schedule = Schedule::parse(text);
  if (!schedule) return schedule.error().message;
  std::vector<std::string> times(3);
  for (std::string& each : times) {
    from = schedule->first_after(from, zone);
    each = time_text(from, zone(from)).erase(16, 3);
  }
  return join(times, " ");
}

TEST(Schedule, ReadsWhatCronReads) {
  const WallTime thursday = utc(2026, 1, 1);
  for (const auto& [text, times] : std::map<std::string, std::string>{
           {"*/25 * * * *", "2026-01-01T00:25Z 2026-01-01T00:50Z 2026-01-01T01:00Z"},
           {" 5/30\t9-17/8  ? * MON-fri ", "2026-01-01T09:05Z 2026-01-01T09:35Z 2026-01-01T17:05Z"},
           {"0 0 * * 7", "2026-01-04T00:00Z 2026-01-11T00:00Z 2026-01-18T00:00Z"},
           {"0 0 * * 1/2", "2026-01-02T00:00Z 2026-01-05T00:00Z 2026-01-07T00:00Z"},
           {"0 0 13 * fri", "2026-01-02T00:00Z 2026-01-09T00:00Z 2026-01-13T00:00Z"},
           {"0 0 29 feb *", "2028-02-29T00:00Z 2032-02-29T00:00Z 2036-02-29T00:00Z"},
           {"08 04 31 * *", "2026-01-31T04:08Z 2026-03-31T04:08Z 2026-05-31T04:08Z"},
           {"@monthly", "2026-02-01T00:00Z 2026-03-01T00:00Z 2026-04-01T00:00Z"},
           {"@every 1h30m", "2026-01-01T01:30Z 2026-01-01T03:00Z 2026-01-01T04:30Z"}}) {
    EXPECT_EQ(times_of(text, thursday), times) << text;
  }
}

TEST(Schedule, NamesWhatIsWrong) {
  for (const auto& [text, why] :
       std::map<std::string, std::string>{{"", "five fields"},
                                          {"0 0 3 * * *", "five fields"},
                                          {"60 * * * *", "the minute \"60\" must be between 0 and 59"},
                                          {"1, * * * *", "the minute \"\""},
                                          {"*/0 * * * *", "the step"},
                                          {"0 22-2 * * *", "runs backwards"},
                                          {"0 0 30 2 *", "never comes"},
                                          {"CRON_TZ=UTC 0 0 * * *", "spec.timeZone"},
                                          {"@reboot", "is not one of"},
                                          {"@every 0s", "from 1s"},
                                          {"@every 500ms", "from 1s"}}) {
    EXPECT_THAT(times_of(text, {}), HasSubstr(why)) << text;
  }
}

TEST(Schedule, RunsOnceOnTheNightsWhenClocksChange) {
  EXPECT_EQ(times_of("30 2 * * *", utc(2026, 3, 28), berlin),
            "2026-03-28T02:30+01:00 2026-03-29T03:30+02:00 2026-03-30T02:30+02:00");
  EXPECT_EQ(times_of("30 2 * * *", utc(2026, 10, 24), berlin),
            "2026-10-24T02:30+02:00 2026-10-25T02:30+02:00 2026-10-26T02:30+01:00");
  EXPECT_EQ(times_of("@hourly", utc(2026, 10, 24, 23), berlin),
            "2026-10-25T02:00+02:00 2026-10-25T02:00+01:00 2026-10-25T03:00+01:00");
  EXPECT_EQ(times_of("@hourly", utc(2026, 3, 28, 23), berlin),
            "2026-03-29T01:00+01:00 2026-03-29T03:00+02:00 2026-03-29T04:00+02:00");
}

TEST(Schedule, FindsTheLastTimeThatWalkingFinds) {
  for (const char* text : {"*/7 * * * *", "30 2 * * *", "* 2 25 10 *", "@every 50m"}) {
    const Schedule schedule = Schedule::parse(text).value();
    const WallTime from = utc(2026, 10, 23);
    std::optional<WallTime> walked;
    for (WallTime to = from; to < from + 96h; to += 53min) {
      while (schedule.first_after(walked.value_or(from), berlin) <= to)
        walked = schedule.first_after(walked.value_or(from), berlin);
      ASSERT_EQ(schedule.last_within(from, to, berlin), walked) << text << " to " << time_text(to, {});
    }
  }
}

class CronJobs : public testing::Test {
 protected:
  CronJobs() {
    elect();
    scheduler_->node_heard({.name = node_, .allocatable = {{ResourceName("cpu"), Quantity::from_units(8)}}},
                           now_);
    nightly_.metadata.name = ref_.name;
    nightly_.spec.schedule = "0 3 * * *";
    nightly_.spec.job.spec = object_cast<VolcanoJob>(manifest_of("job any role.w=1 cpu=1")).spec;
  }

  void elect() {
    scheduler_ = std::make_unique<Scheduler>(
        objects_in(stored_), scheduler_ ? scheduler_->revision() : Revision(), Seed{++term_, term_}, now_);
    scheduler_->use_zones(
        [](const ZoneName& name) { return name.text == "Europe/Berlin" ? Zone(berlin) : Zone(); });
  }

  // Steps, and returns the times for which jobs were made.
  Lines at(WallTime time) {
    now_.wall = time;
    Lines runs;
    for (const Change& change : scheduler_->step(now_)) {
      for (const Occurrence& news : occurrences_in(change)) told_.push_back(news.reason);
      if (!change.after) {
        stored_.erase(metadata_of(*change.before).uid);
        continue;
      }
      const Metadata& metadata = metadata_of(*change.after);
      stored_[metadata.uid] = *change.after;
      if (!change.before && kind_of(*change.after) == kKindOf<VolcanoJob>)
        runs.push_back(metadata.annotations.at(kScheduledAtAnnotation<VolcanoJob>));
    }
    EXPECT_THAT(scheduler_->step(now_), IsEmpty());
    EXPECT_GT(scheduler_->wake_at_wall().value_or(WallTime::max()), time);
    return runs;
  }

  Lines apply() {
    const bool exists = scheduler_->get(ref_).has_value();
    const Verdict<Object> written =
        exists ? scheduler_->replace(nightly_, now_) : scheduler_->create(nightly_, now_);
    return written ? at(now_.wall) : Lines{written.error().message};
  }

  Lines end_pods(std::int32_t exit_code) {
    for (const Assignment& each : scheduler_->assignments(node_)) {
      const ContainerStatus ended{
          each.spec.containers.front().name,
          {.terminated = ContainerTerminated{.exit_code = exit_code, .started_at = now_.wall}}};
      scheduler_->observe(node_, {each.task, Stage::kGone, {ended}}, now_);
    }
    return at(now_.wall);
  }

  CronJobStatus status() { return object_cast<VolcanoCronJob>(scheduler_->get(ref_).value()).status; }

  Lines jobs() {
    Lines found;
    for (const Object& job : scheduler_->list(kKindOf<VolcanoJob>, {}, {})) {
      found.push_back(fmt::format(
          "{} {}", metadata_of(job).annotations.at(kScheduledAtAnnotation<VolcanoJob>).substr(5, 5),
          name_of(object_cast<VolcanoJob>(job).status.state.phase)));
    }
    return found;
  }

  const NodeName node_{"a"};
  const Ref ref_{kKindOf<VolcanoCronJob>, NamespaceName("default"), ObjectName("nightly")};
  Now now_{{}, utc(2026, 6, 1, 12)};
  std::uint64_t term_ = 0;
  Stored stored_;
  Lines told_;
  std::unique_ptr<Scheduler> scheduler_;
  VolcanoCronJob nightly_;
};

TEST_F(CronJobs, SleepsUntilItsTimeInItsZone) {
  nightly_.spec.zone = ZoneName("Europe/Berlin");
  EXPECT_THAT(apply(), IsEmpty());
  EXPECT_EQ(scheduler_->wake_at(), std::nullopt);
  EXPECT_EQ(scheduler_->wake_at_wall(), utc(2026, 6, 2, 1));
  EXPECT_THAT(at(utc(2026, 6, 2, 1) - 1ms), IsEmpty());
  EXPECT_THAT(at(utc(2026, 6, 2, 1)), ElementsAre("2026-06-02T03:00:00+02:00"));
  EXPECT_EQ(status().active.at(0).name.text, "nightly-29672700");
  EXPECT_THAT(scheduler_->assignments(node_), SizeIs(1));
}

TEST_F(CronJobs, NeverRunsTwiceForANewLeaderOrAClockThatStepsBack) {
  nightly_.spec.successes_kept = 0;  // So that no kept job's name blocks a new one.
  apply();
  EXPECT_THAT(at(utc(2026, 6, 2, 3)), SizeIs(1));
  end_pods(0);
  EXPECT_THAT(jobs(), IsEmpty());
  EXPECT_EQ(status().last_succeeded, utc(2026, 6, 2, 3));
  elect();
  EXPECT_THAT(at(utc(2026, 6, 2, 3)), IsEmpty());
  EXPECT_THAT(at(utc(2026, 6, 2, 1)), IsEmpty());
  EXPECT_EQ(status().reason, "ClockBehind");
  nightly_.spec.schedule = "0 3 * * ?";
  EXPECT_THAT(apply(), IsEmpty());
  EXPECT_THAT(at(utc(2026, 6, 2, 3, 1)), IsEmpty());
  EXPECT_EQ(status().reason, "");
  EXPECT_THAT(at(utc(2026, 6, 3, 3)), SizeIs(1));
}

TEST_F(CronJobs, WaitsForTheClockToBeSet) {
  now_.wall = utc(1970, 1, 1);
  apply();
  EXPECT_THAT(at(utc(1970, 1, 2, 3)), IsEmpty());
  EXPECT_EQ(status().reason, "ClockNotSet");
  EXPECT_EQ(scheduler_->wake_at_wall(), kClockSetFrom);
  EXPECT_THAT(at(utc(2026, 6, 1, 12)), IsEmpty()) << "it did not exist at three";

  elect();
  EXPECT_THAT(at(utc(1970, 1, 1, 3)), IsEmpty());
  EXPECT_THAT(at(utc(2026, 6, 2, 9)), ElementsAre("2026-06-02T03:00:00Z"));
}

TEST_F(CronJobs, CatchesUpOnceAndOnlyWithinItsDeadline) {
  nightly_.spec.starting_deadline = 2h;
  apply();
  EXPECT_THAT(at(utc(2027, 6, 1, 5)), ElementsAre("2027-06-01T03:00:00Z"));
  EXPECT_THAT(at(utc(2027, 6, 9, 5, 1)), IsEmpty());
  EXPECT_EQ(status().last_missed, utc(2027, 6, 9, 3));
  EXPECT_EQ(status().next, utc(2027, 6, 10, 3));
}

TEST_F(CronJobs, SuspensionOwesOneRunAndANewScheduleNone) {
  nightly_.spec.suspend = true;
  apply();
  EXPECT_EQ(scheduler_->wake_at_wall(), std::nullopt);
  EXPECT_THAT(at(utc(2026, 6, 5, 12)), IsEmpty());
  nightly_.spec.suspend = false;
  EXPECT_THAT(apply(), ElementsAre("2026-06-05T03:00:00Z"));
  nightly_.spec.schedule = "0 4 * * *";
  EXPECT_THAT(apply(), IsEmpty());
}

TEST_F(CronJobs, FollowsItsConcurrencyPolicy) {
  apply();
  at(utc(2026, 6, 2, 3));
  at(utc(2026, 6, 3, 3));
  EXPECT_THAT(jobs(), ElementsAre("06-02 Pending", "06-03 Pending"));

  nightly_.spec.concurrency = ConcurrencyPolicy::kReplace;
  apply();
  at(utc(2026, 6, 4, 3));
  EXPECT_THAT(jobs(), ElementsAre("06-04 Pending"));

  nightly_.spec.concurrency = ConcurrencyPolicy::kForbid;
  apply();
  EXPECT_THAT(at(utc(2026, 6, 5, 3)), IsEmpty());
  EXPECT_THAT(at(utc(2026, 6, 6, 3)), IsEmpty());
  EXPECT_EQ(status().reason, "JobAlreadyActive");
  EXPECT_THAT(end_pods(0), ElementsAre("2026-06-06T03:00:00Z"));
}

TEST_F(CronJobs, ReplacesNothingWhileItsQueueIsClosed) {
  ASSERT_TRUE(scheduler_->create(manifest_of("queue night"), now_));
  nightly_.spec.job.spec.queue = QueueName("night");
  nightly_.spec.concurrency = ConcurrencyPolicy::kReplace;
  apply();
  at(utc(2026, 6, 2, 3));
  ASSERT_TRUE(scheduler_->replace(manifest_of("queue night state=Closed"), now_));
  EXPECT_THAT(at(utc(2026, 6, 3, 3)), IsEmpty());
  EXPECT_THAT(jobs(), ElementsAre("06-02 Pending"));
  ASSERT_TRUE(scheduler_->replace(manifest_of("queue night state=Open"), now_));
  EXPECT_THAT(at(utc(2026, 6, 3, 4)), ElementsAre("2026-06-03T03:00:00Z"));
}

TEST_F(CronJobs, ReplacesNothingOnceItsClassHasGone) {
  const Object rank = manifest_of("class night value=1");
  ASSERT_TRUE(scheduler_->create(rank, now_));
  nightly_.spec.job.spec.priority_class = PriorityClassName("night");
  nightly_.spec.concurrency = ConcurrencyPolicy::kReplace;
  apply();
  at(utc(2026, 6, 2, 3));
  ASSERT_TRUE(scheduler_->remove(ref_of(rank), {}, now_));
  EXPECT_THAT(at(utc(2026, 6, 3, 3)), IsEmpty());
  EXPECT_THAT(jobs(), ElementsAre("06-02 Pending"));
}

TEST_F(CronJobs, KeepsAHistoryWhichGoesWithIt) {
  apply();
  for (int day = 2; day < 9; ++day) {
    at(utc(2026, 6, day, 3));
    end_pods(day % 3 == 0 ? 1 : 0);
  }
  EXPECT_THAT(jobs(), ElementsAre("06-05 Completed", "06-06 Failed", "06-07 Completed", "06-08 Completed"));
  ASSERT_TRUE(scheduler_->remove(ref_, {}, now_));
  at(now_.wall);
  EXPECT_THAT(jobs(), IsEmpty());
  EXPECT_EQ(scheduler_->wake_at_wall(), std::nullopt);
}

TEST_F(CronJobs, AFailureThatIsNotKeptIsStillTold) {
  nightly_.spec.failures_kept = 0;
  apply();
  at(utc(2026, 6, 2, 3));
  end_pods(1);
  EXPECT_THAT(jobs(), IsEmpty());
  EXPECT_THAT(told_,
              ElementsAre("RegisteredNode", "SuccessfulCreate", "Scheduled", "Failed", "Started", "Failed"));
}

TEST_F(CronJobs, StartsARefusedRunWhenItsQueueIsBack) {
  const Object queue = manifest_of("queue night");
  nightly_.spec.job.spec.queue = QueueName("night");
  EXPECT_THAT(apply(), ElementsAre(HasSubstr("spec.jobTemplate.spec.queue: there is no queue \"night\"")));
  ASSERT_TRUE(scheduler_->create(queue, now_));
  apply();
  ASSERT_TRUE(scheduler_->remove(ref_of(queue), {}, now_));
  EXPECT_THAT(at(utc(2026, 6, 2, 3)), IsEmpty());
  EXPECT_EQ(status().reason, "FailedCreate");
  ASSERT_TRUE(scheduler_->create(queue, now_));
  EXPECT_THAT(at(utc(2026, 6, 2, 4)), ElementsAre("2026-06-02T03:00:00Z"));
}

TEST_F(CronJobs, RefusesNowWhatWouldFailInTheNight) {
  nightly_.spec.zone = ZoneName("Europe/Berlim");
  EXPECT_THAT(apply(), ElementsAre(HasSubstr("no time zone \"Europe/Berlim\"")));
  nightly_.spec.zone = ZoneName("../UTC");
  EXPECT_THAT(apply(), ElementsAre(HasSubstr("must be a zone's name")));
  nightly_.spec.zone = {};
  nightly_.spec.job.spec.priority_class = PriorityClassName("gold");
  EXPECT_THAT(apply(), ElementsAre(HasSubstr("spec.jobTemplate.spec.priorityClassName: no PriorityClass")));
  nightly_.metadata.name = ObjectName(std::string(52, 'n'));
  EXPECT_THAT(apply(), ElementsAre(HasSubstr("spec.jobTemplate.spec.tasks[0].name: the pod name")));
}

}  // namespace cron_test
}  // namespace picket::sched
