#include "platform/pod/pod_state_machine.h"

#include <gtest/gtest.h>

#include <csignal>

namespace picket::platform {
namespace {

using namespace std::chrono_literals;
using namespace pod_action;
using namespace pod_event;
using State = PodStateMachine::State;

class PodStates : public testing::Test {
 protected:
  void create() {
    machine_.emplace(order_, setup_, now_);
    feed(Created());
  }

  void feed(PodEvent event) {
    actions_ = machine_->handle(std::move(event), {now_});
    if (const auto* published = asked<Publish>()) published_.push_back(published->state);
  }

  void fire_timer() {
    now_ = machine_->wake_at().value();
    feed(TimerFired());
  }

  // Null unless the last event led to such an action.
  template <class Wanted>
  const Wanted* asked() const {
    for (const PodAction& action : actions_) {
      if (const auto* found = std::get_if<Wanted>(&action)) return found;
    }
    return nullptr;
  }

  [[nodiscard]] std::vector<Stage> stages() const {
    std::vector<Stage> all;
    for (const PodState& state : published_) {
      if (all.empty() || all.back() != state.stage) all.push_back(state.stage);
    }
    return all;
  }

  [[nodiscard]] Record running() const {
    Record record{
        .boot = setup_.boot, .cgroup = setup_.cgroup, .containers = records_for(order_.spec.containers)};
    record.started = true;
    record.containers.front().pid = Pid(100);
    return record;
  }

  [[nodiscard]] Record finished() const {
    Record record = running();
    record.containers.front().pid = {};
    record.containers.front().exit = Exit{.reason = "Completed"};
    record.finished = true;
    return record;
  }

  void run_until_started() {
    create();
    feed(MonitorConnected{machine_->record()});
    feed(MonitorReported{running()});
  }

  void stop_with_no_grace() {
    feed(Ordered{Goal::kStopped});
    Record record = running();
    record.kill_at = now_;
    feed(MonitorReported{record});
  }

  // Answers each check with `tasks` survivors, until the pod is stuck or `limit` has passed.
  void survive(Duration limit, const std::function<std::int64_t()>& tasks) {
    for (const Instant end = now_ + limit; now_ < end && !published_.back().stuck;) {
      fire_timer();
      ASSERT_TRUE(asked<CheckTeardown>());
      TeardownCheck found{.listing = {.tasks = tasks()}};
      if (asked<CheckTeardown>()->request.depth == CheckDepth::kDiagnose) found.diagnosis = {Cause::kBlocked};
      feed(TeardownChecked{found});
    }
  }

  Order order_{.spec = {.id = PodId("p"), .containers = {{.name = "main"}}}, .goal = Goal::kRunning};
  PodStateMachine::Setup setup_{.boot = BootId("now"), .cgroup = {{Cgroup()}}, .stuck_after = 2s};
  Instant now_{1h};
  std::optional<PodStateMachine> machine_;
  std::vector<PodAction> actions_;
  std::vector<PodState> published_;
};

TEST_F(PodStates, APreparedPodStartsOnlyWhenOrderedAndSetsNoTimerWhileItRuns) {
  order_.goal = Goal::kPrepared;
  create();
  ASSERT_TRUE(asked<LaunchMonitor>());
  feed(MonitorConnected{machine_->record()});
  EXPECT_FALSE(asked<SendStart>());
  feed(MonitorReported{machine_->record()});
  EXPECT_FALSE(machine_->may_have_processes());
  feed(Ordered{Goal::kRunning});
  EXPECT_TRUE(asked<SendStart>());
  feed(MonitorReported{running()});
  feed(Ordered{Goal::kPrepared});
  EXPECT_TRUE(actions_.empty());
  EXPECT_EQ(machine_->wake_at(), std::nullopt);
  EXPECT_EQ(stages(), (std::vector{Stage::kPrepared, Stage::kRunning}));
}

TEST_F(PodStates, APodIsGoneOnlyOnceItsCgroupVolumesAndImagesAre) {
  setup_.has_images = setup_.has_volumes = true;
  create();
  ASSERT_TRUE(asked<ResolveImages>());
  feed(ImagesResolved());
  feed(MonitorConnected{machine_->record()});
  feed(MonitorReported{running()});
  feed(MonitorReported{finished()});
  feed(Forgotten());
  feed(MonitorHungUp());
  ASSERT_TRUE(asked<RemoveCgroupIfEmpty>());
  feed(CgroupChecked{true});
  ASSERT_TRUE(asked<ReleaseVolumes>());
  feed(CleanupStepDone());
  ASSERT_TRUE(asked<ReleaseImages>());
  EXPECT_EQ(stages(), std::vector{Stage::kRunning});
  feed(CleanupStepDone());
  EXPECT_EQ(stages(), (std::vector{Stage::kRunning, Stage::kGone}));
  EXPECT_TRUE(asked<RemoveFiles>());
}

TEST_F(PodStates, AStopCancelsAPullAndLaunchesNothing) {
  setup_.has_images = true;
  create();
  feed(Ordered{Goal::kStopped});
  ASSERT_TRUE(asked<CancelPull>());
  feed(ImagesResolved());
  EXPECT_FALSE(asked<LaunchMonitor>());
  EXPECT_EQ(machine_->state(), State::kCheckingCgroup);
}

TEST_F(PodStates, AFailedLaunchIsUnpreparedWithItsReasonAndGoneOnceStopped) {
  create();
  feed(MonitorFailed{"port 80/TCP is in use"});
  feed(CgroupChecked{true});
  EXPECT_EQ(published_.at(0).message, "port 80/TCP is in use");
  feed(Ordered{Goal::kStopped});
  EXPECT_EQ(stages(), (std::vector{Stage::kPrepareFailed, Stage::kGone}));
}

TEST_F(PodStates, AGracePeriodOnlyShortens) {
  run_until_started();
  feed(Ordered{Goal::kStopped, 10s});
  ASSERT_TRUE(asked<SendStop>());
  EXPECT_EQ(asked<SendStop>()->kill_at, now_ + 10s);
  feed(Ordered{Goal::kStopped, 20s});
  EXPECT_FALSE(asked<SendStop>());
  feed(Ordered{Goal::kStopped, 1s});
  ASSERT_TRUE(asked<SendStop>());
  EXPECT_EQ(asked<SendStop>()->kill_at, now_ + 1s);
}

TEST_F(PodStates, APodThatSurvivesSigkillIsStuckOnTimeAndThenOnlyFingerprinted) {
  run_until_started();
  stop_with_no_grace();
  const Instant killed_at = now_;
  survive(1min, [] { return 1; });
  EXPECT_EQ(now_ - killed_at, setup_.stuck_after);
  EXPECT_EQ(stages(), (std::vector{Stage::kRunning, Stage::kReleasing, Stage::kStuck}));
  EXPECT_TRUE(asked<ReclaimMemory>());
  fire_timer();
  ASSERT_TRUE(asked<ReadFingerprint>());

  feed(MonitorReported{finished()});
  feed(MonitorHungUp());
  EXPECT_TRUE(actions_.empty()) << "one job at a time";
  feed(FingerprintRead());
  ASSERT_TRUE(asked<FindMonitor>());
  feed(MonitorAbsent());
  feed(CgroupChecked{true});
  EXPECT_EQ(published_.back().stage, Stage::kGone);
  EXPECT_EQ(published_.back().stuck, std::nullopt);
}

TEST_F(PodStates, APodWhoseTasksKeepExitingIsNeverStuck) {
  run_until_started();
  stop_with_no_grace();
  survive(1min, [tasks = 10'000]() mutable { return --tasks; });
  EXPECT_EQ(stages(), (std::vector{Stage::kRunning, Stage::kReleasing}));
}

TEST_F(PodStates, ACheckThatHangsMakesThePodStuckButNotWhileOtherPodsAreEnding) {
  run_until_started();
  stop_with_no_grace();
  fire_timer();
  const Instant began = now_;
  now_ = machine_->wake_at().value();
  feed(TimerFired{.check_began_at = began, .last_pod_gone_at = now_});
  EXPECT_EQ(published_.back().stage, Stage::kReleasing);
  now_ = machine_->wake_at().value();
  feed(TimerFired{.check_began_at = began});
  EXPECT_EQ(published_.back().stage, Stage::kStuck);
  EXPECT_EQ(machine_->wake_at(), std::nullopt);
}

TEST_F(PodStates, ThreeSilentReplacementsAreTriedAndThenTheAgentEndsThePodItself) {
  run_until_started();
  for (int replacement = 0; replacement < 3; ++replacement) {
    feed(MonitorHungUp());
    feed(MonitorAbsent{std::optional(running()), true});
    fire_timer();
    ASSERT_TRUE(asked<ReplaceMonitor>());
    feed(MonitorConnected());
  }
  feed(MonitorHungUp());
  feed(MonitorAbsent{std::optional(running()), true});
  ASSERT_TRUE(asked<CheckTeardown>());
  EXPECT_EQ(asked<CheckTeardown>()->request.signal, SIGTERM);
  EXPECT_EQ(asked<CheckTeardown>()->to_save.value().kill_at, now_ + order_.spec.grace);
  feed(TeardownChecked());
  ASSERT_TRUE(asked<SaveRecord>());
  feed(CleanupStepDone());
  EXPECT_EQ(published_.back().containers.at(0).exit.value().message, "its monitor was lost");
}

TEST_F(PodStates, APodIsNotLaunchedWhileItsMonitorCannotBeLookedFor) {
  setup_.origin = Origin::kEarlierAgent;
  create();
  feed(MonitorFailed{"too many open files"});
  EXPECT_TRUE(actions_.empty());
  fire_timer();
  EXPECT_TRUE(asked<FindMonitor>());
}

TEST_F(PodStates, AnUnreadableRecordIsTakenToHaveRun) {
  setup_.origin = Origin::kEarlierAgent;
  create();
  feed(MonitorAbsent{fail("damaged")});
  feed(CgroupChecked{true});
  EXPECT_TRUE(asked<SaveRecord>());
}

TEST_F(PodStates, AfterARebootARestartablePodWaitsForItsDevicesAndRunsAgain) {
  setup_.origin = Origin::kEarlierAgent;
  order_.started_in = BootId("earlier");
  order_.spec.restart = Restart::kAlways;
  order_.spec.device_fault = "the GPU is missing";
  create();
  feed(MonitorAbsent());
  feed(CgroupChecked{true});
  EXPECT_EQ(published_.at(0).containers.at(0).blocked_by, "the GPU is missing");
  feed(Ordered{Goal::kPrepared});
  ASSERT_TRUE(asked<LaunchMonitor>());
  EXPECT_EQ(asked<LaunchMonitor>()->record.containers.at(0).last_exit.value().message, "the node restarted");

  // A monitor that dies without a word is not launched again.
  feed(MonitorConnected{machine_->record()});
  feed(MonitorHungUp());
  feed(MonitorAbsent());
  feed(CgroupChecked{true});
  EXPECT_TRUE(asked<SaveRecord>());
}

TEST_F(PodStates, APodThatWasStuckUnderTheLastAgentNeverSeemsToRecover) {
  setup_.origin = Origin::kEarlierAgent;
  create();
  feed(MonitorConnected());
  Record record = running();
  record.kill_at = now_ - 1min;
  feed(MonitorReported{record});
  for (int check = 0; check < 3; ++check) {
    fire_timer();
    const bool diagnoses = asked<CheckTeardown>()->request.depth == CheckDepth::kDiagnose;
    feed(TeardownChecked{TeardownCheck{{.tasks = 1}, diagnoses ? std::optional(Diagnosis()) : std::nullopt}});
  }
  EXPECT_EQ(stages(), std::vector{Stage::kStuck});
}

}  // namespace
}  // namespace picket::platform
