#include "agent/node/runner.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>

#include "agent/node/pod_spec.h"
#include "tests/agent/support/manual_loop.h"

namespace picket::agent {
namespace {

struct Told {
  std::set<platform::PodId> to_run;
  std::set<platform::PodId> to_forget;
};

class NotingSupervisor final : public platform::Supervisor {
 public:
  explicit NotingSupervisor(Told& told) : told_(told) {}

  void order(platform::Order order) override {
    if (order.goal == platform::Goal::kRunning) told_.to_run.insert(order.spec.id);
  }
  void forget(const platform::PodId& pod) override { told_.to_forget.insert(pod); }
  void read_output(const platform::PodId&, const std::string&, platform::OutputCursor, Duration,
                   std::function<void(Result<platform::Output>)>) override {}
  void hold_output(const platform::PodId&, const std::string&, platform::OutputHold) override {}
  void exec(const platform::PodId&, platform::ExecId, platform::ExecStep,
            std::function<void(Result<platform::ExecAnswer>)>) override {}
  void read_ports(std::function<void(Result<std::vector<platform::HostPort>>)>) override {}
  [[nodiscard]] std::vector<std::string> shortfalls() const override { return {}; }

 private:
  Told& told_;
};

// While one of these exists, no file of this process can be written.
class NoRoomOnDisk {
 public:
  NoRoomOnDisk() : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    EXPECT_EQ(getrlimit(RLIMIT_FSIZE, &before_), 0);
    const rlimit none{.rlim_cur = 0, .rlim_max = before_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_FSIZE, &none), 0);
  }
  NoRoomOnDisk(const NoRoomOnDisk&) = delete;
  NoRoomOnDisk& operator=(const NoRoomOnDisk&) = delete;
  ~NoRoomOnDisk() {
    EXPECT_EQ(setrlimit(RLIMIT_FSIZE, &before_), 0);
    EXPECT_NE(std::signal(SIGXFSZ, handler_), SIG_ERR);
  }

 private:
  sighandler_t handler_;
  rlimit before_{};
};

class RunnerTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(directory_.data()), nullptr);
    database_ = store::Database::open(directory_).value();
    storage_.emplace(loop_, *database_, MemberId(1), [](MemberId, const Frame&) {}, [] {});
    runner_.emplace(loop_, *storage_, platform::BootId("boot"), NodeContext(),
                    PeerLists(loop_, directory_, {}),
                    [this](const sched::Report& report) { reports_.push_back(report); });
    ASSERT_TRUE(runner_->adopt({}, [this](const auto&, platform::Supervisor::Listener listener) {
      listener_ = std::move(listener);
      return Result<std::unique_ptr<platform::Supervisor>>(std::make_unique<NotingSupervisor>(told_));
    }));
  }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  static sched::Assignment to_run(const char* uid) {
    return {.task = {sched::Uid(uid), sched::Attempt(1)},
            .goal = sched::Goal::kRun,
            .spec = {.containers = {{.name = sched::ContainerName("main"), .command = {"work"}}}}};
  }
  static sched::Assignment in_cohort(const char* uid) {
    sched::Assignment member = to_run(uid);
    member.cohort = {sched::Revision(7), 2};
    return member;
  }
  static sched::Assignment to_stop(const char* uid) {
    sched::Assignment member = to_run(uid);
    member.goal = sched::Goal::kStop;
    return member;
  }
  void take(const AssignmentUpdate& orders) {
    runner_->take(Term(1), orders);
    loop_.run();
  }
  void observe(const sched::Assignment& pod, platform::Stage stage) {
    listener_({.id = pod_id_of(pod.task), .stage = stage});
    loop_.run();
  }

  void fail_to_prepare(const sched::Assignment& pod) {
    listener_({.id = pod_id_of(pod.task),
               .stage = platform::Stage::kPrepareFailed,
               .containers = {platform::ContainerState()}});
    loop_.run();
  }

  std::string directory_ = std::filesystem::temp_directory_path() / "picket-runner-XXXXXX";
  Told told_;
  std::vector<sched::Report> reports_;
  ManualLoop loop_;
  std::unique_ptr<store::Database> database_;
  std::optional<Storage> storage_;
  std::optional<Runner> runner_;
  platform::Supervisor::Listener listener_;
};

TEST_F(RunnerTest, APodThatFailsToBePreparedBehindASupersededOneIsNeverRun) {
  const sched::Assignment old = to_run("old");
  const sched::Assignment broken = to_run("broken");
  const sched::Assignment sound = to_run("sound");
  take({.assigned = {old}});
  take({.complete = true, .assigned = {broken, sound}});
  observe(broken, platform::Stage::kPrepareFailed);
  observe(old, platform::Stage::kGone);
  EXPECT_EQ(told_.to_run, (std::set{pod_id_of(old.task), pod_id_of(sound.task)}));
}

TEST_F(RunnerTest, AFullDiskThatStillSaysToRunAPodHoldsBackTheNewsThatThePodCannotBePrepared) {
  take({.assigned = {to_run("a")}});
  {
    const NoRoomOnDisk full;
    fail_to_prepare(to_run("a"));
    loop_.fire_timers();
  }
  EXPECT_TRUE(reports_.empty());
  EXPECT_TRUE(runner_->reports().empty());
  loop_.fire_timers();
  EXPECT_EQ(reports_.size(), 1U);
}

TEST_F(RunnerTest, AFullDiskThatNeverTookTheIntentLetsAPodBePlacedElsewhere) {
  {
    const NoRoomOnDisk full;
    take({.assigned = {to_run("a")}});
    fail_to_prepare(to_run("a"));
    loop_.fire_timers();
  }
  EXPECT_TRUE(told_.to_run.empty());
  ASSERT_EQ(reports_.size(), 1U);
  EXPECT_EQ(reports_.back().stage, sched::Stage::kPrepareFailed);
}

TEST_F(RunnerTest, NoPodRunsBeforeItsIntentIsOnDiskHoweverTheWritesOverlap) {
  storage_->write_local({}, [](const Result<>&) {});
  std::set<platform::PodId> all;
  for (const char* uid : {"first", "second", "third"}) {
    all.insert(pod_id_of(to_run(uid).task));
    runner_->take(Term(1), {.assigned = {to_run(uid)}});
    loop_.run_with_disk_stalled();
  }
  EXPECT_TRUE(told_.to_run.empty());
  loop_.run();
  EXPECT_EQ(told_.to_run, all);
  EXPECT_EQ(database_->local_records().and_then(read_local).value().tasks.size(), all.size());
}

TEST_F(RunnerTest, AMemberThatIsStoppedBeforeItsCohortIsWholeKeepsTheOthersFromRunning) {
  take({.assigned = {in_cohort("a"), in_cohort("b")}});
  observe(in_cohort("a"), platform::Stage::kPrepared);
  take({.assigned = {to_stop("a")}});
  observe(in_cohort("b"), platform::Stage::kPrepared);
  observe(in_cohort("a"), platform::Stage::kGone);
  EXPECT_TRUE(told_.to_run.empty());
  ASSERT_EQ(reports_.size(), 1U);
  EXPECT_FALSE(reports_.back().start_ordered);
}

TEST_F(RunnerTest, AMemberThatIsStoppedWhileItsCohortStartsSaysThatTheOthersMayRun) {
  take({.assigned = {in_cohort("a"), in_cohort("b")}});
  for (const char* uid : {"a", "b"})
    listener_({.id = pod_id_of(to_run(uid).task), .stage = platform::Stage::kPrepared});
  loop_.run_with_disk_stalled();
  take({.assigned = {to_stop("a")}});
  observe(in_cohort("a"), platform::Stage::kGone);
  EXPECT_EQ(told_.to_run, std::set{pod_id_of(to_run("b").task)});
  ASSERT_EQ(reports_.size(), 1U);
  EXPECT_TRUE(reports_.back().start_ordered);
}

TEST_F(RunnerTest, AWithdrawnPodIsRememberedUntilItsRecordHasLeftTheDisk) {
  const sched::Assignment pod = to_run("pod");
  take({.assigned = {pod}});
  runner_->take(Term(1), {.withdrawn = {pod.task}});
  loop_.run_with_disk_stalled();
  EXPECT_TRUE(told_.to_forget.empty());
  loop_.run();
  EXPECT_TRUE(told_.to_forget.contains(pod_id_of(pod.task)));
}

}  // namespace
}  // namespace picket::agent
