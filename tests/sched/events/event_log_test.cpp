#include "sched/events/event_log.h"

#include <gmock/gmock.h>

#include "sched/kinds/registry.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace events_test {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class Events : public testing::Test {
 protected:
  // Takes the pod through one step.
  void change(const auto& edit) {
    const auto before = std::make_shared<const Object>(pod_);
    edit(pod_.status);
    note({before, std::make_shared<const Object>(pod_)});
  }

  void note(const Change& change) {
    revision_ = revision_.next();
    for (const Change& write : log_.note({change}, revision_, now_)) {
      ++writes_;
      if (write.after) disk_[metadata_of(*write.after).uid] = object_cast<Event>(*write.after);
      if (write.before) {
        EXPECT_EQ(disk_.erase(metadata_of(*write.before).uid), 1U);
      }
    }
  }

  void fail_pods(int count) {
    for (int i = 0; i < count; ++i) {
      pod_.metadata.uid = Uid(std::to_string(revision_.value));
      pod_.status = {};
      change([](PodStatus& status) { status.phase = PodPhase::kFailed; });
    }
  }

  void restart() {
    std::vector<Event> stored;
    stored.reserve(disk_.size());
    for (const auto& [uid, event] : disk_) stored.push_back(event);
    log_ = EventLog(stored);
  }

  Lines lines() {
    Lines found;
    for (const Object& each : log_.list({}, {})) {
      const auto& event = object_cast<Event>(each);
      found.push_back(fmt::format("{} x{}: {}", event.reason, event.count, event.message));
    }
    return found;
  }

  Pod pod_{.metadata = {.name = ObjectName("web"), .name_space = NamespaceName("lab"), .uid = Uid("u")},
           .spec = {.node = NodeName("a")}};
  EventLog log_{std::vector<Event>()};
  std::map<Uid, Event> disk_;
  int writes_ = 0;
  Revision revision_;
  Now now_;
};

TEST_F(Events, TheRoutineIsNeverWritten) {
  change([](PodStatus& status) { status = {.task = TaskStatus::kRunning, .started_at = WallTime()}; });
  change([](PodStatus& status) { status.phase = PodPhase::kSucceeded; });
  EXPECT_THAT(lines(), ElementsAre("Scheduled x1: placed on a", "Started x1: started on a"));
  EXPECT_EQ(writes_, 0);
}

TEST_F(Events, TroubleAndItsEndOutlastTheLeaderAndRepeatsAreCounted) {
  const auto stick = [](PodStatus& status) {
    status.teardown = {.cause = Cause::kTraced, .remedy = "Detach."};
  };
  change(stick);
  change(stick);
  change([](PodStatus& status) { status.teardown.reset(); });
  restart();
  change(stick);
  EXPECT_THAT(lines(), ElementsAre("Released x1: no longer holds room on a",
                                   "ReleasingFailed x2: stuck on a (Traced): Detach."));
  const Object first = log_.list({}, {}).front();
  EXPECT_TRUE(log_.get(ref_of(first)).value() == first);
}

TEST_F(Events, AFloodIsBoundedInMemoryAndOnDiskAndSparesOtherReasons) {
  change(
      [](PodStatus& status) { status.conditions = {{.type = kDisruptionTarget, .message = "preempted"}}; });
  fail_pods(1000);
  EXPECT_THAT(lines(), SizeIs(1 + EventLog::kKeptPerReason));
  EXPECT_EQ(lines().front(), "Evicted x1: preempted");
  EXPECT_EQ(writes_, 1 + EventLog::kStoredBurst);

  now_.boot += EventLog::kStoredEvery;
  fail_pods(10);
  EXPECT_THAT(disk_, SizeIs(2 + EventLog::kStoredBurst));
  for (int i = 0; i < 300; ++i) {
    now_.boot += EventLog::kStoredEvery;
    fail_pods(1);
  }
  EXPECT_THAT(disk_, SizeIs(1 + EventLog::kKeptPerReason));
}

TEST_F(Events, AFloodInOneNamespaceTakesNeitherTheEventsNorTheWritesOfAnother) {
  fail_pods(1);
  pod_.metadata.name_space = NamespaceName("shop");
  fail_pods(1000);
  pod_.metadata.name_space = NamespaceName("lab");
  fail_pods(1);
  restart();
  EXPECT_THAT(log_.list(NamespaceName("lab"), {}), SizeIs(2));
}

TEST_F(Events, APodsFailureComesBeforeItsJobs) {
  const auto change_of = [](const Object& before, const Object& after) {
    return Change{std::make_shared<const Object>(before), std::make_shared<const Object>(after)};
  };
  VolcanoJob job;
  job.status.state = {.phase = JobPhase::kFailed, .message = "of the job"};
  Pod failed = pod_;
  failed.status.phase = PodPhase::kFailed;
  failed.status.message = "of the pod";
  log_.note({change_of(VolcanoJob(), job), change_of(pod_, failed)}, Revision(1), now_);
  EXPECT_THAT(lines(), ElementsAre("Failed x1: of the pod", "Failed x1: of the job"));
}

TEST_F(Events, TheyGoWithTheirNamespace) {
  fail_pods(2);
  ASSERT_THAT(disk_, SizeIs(2));
  note({std::make_shared<const Object>(Namespace{{ObjectName("lab")}}), nullptr});
  EXPECT_THAT(lines(), IsEmpty());
  EXPECT_THAT(disk_, IsEmpty());
}

}  // namespace events_test
}  // namespace picket::sched
