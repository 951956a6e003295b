#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "platform/linux/host.h"
#include "platform/state/pod_directory.h"
#include "tests/platform/rig.h"

namespace picket::platform {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const std::string kDeaf = "trap '' TERM; echo ready; exec sleep 120";

// Grows whenever the process runs, be it by spinning or by waking.
std::string activity(Pid pid) { return read_file(proc_path(pid, "schedstat")).value(); }

bool comes_to_rest(Pid pid) {
  return eventually([&] {
    const std::string before = activity(pid);
    std::this_thread::sleep_for(300ms);
    return activity(pid) == before && read_task(pid).value().state == 'S';
  });
}

using Teardown = AnyUser;
FOR_ANY_USER(Teardown);

TEST_P(Teardown, SigtermComesFirst) {
  const Order pod = shell("p", "trap 'echo bye; exit 3' TERM; echo ready; " + kAwaitGo);
  start_until_ready(pod);
  EXPECT_EQ(run(stopped(pod, 1h)).code, 3);
  EXPECT_EQ(output(pod), "ready\nbye\n");
  EXPECT_THAT(cgroups("/pods/p"), IsEmpty());
}

TEST_P(Teardown, APodThatIgnoresSigtermIsKilledWhenGraceEndsWhichOnlyShortens) {
  const Order pod = shell("p", kDeaf);
  const Pid pid = start_until_ready(pod);
  supervisor_->order(stopped(pod, 1h));
  await(pod, Stage::kReleasing);
  const Instant before = boot_time();
  supervisor_->order(stopped(pod, 200ms));
  EXPECT_EQ(run(stopped(pod, 1h)).signal, SIGKILL);
  EXPECT_GE(boot_time() - before, 200ms);
  EXPECT_FALSE(known_to_kernel(pid));
}

TEST_P(Teardown, APodStoppedBeforeItStartsNeverRuns) {
  Order pod = shell("p", "echo ran");
  pod.goal = Goal::kPrepared;
  supervisor_->order(pod);
  await(pod, Stage::kPrepared);
  supervisor_->order(stopped(pod, 1h));
  supervisor_->order(shell("p", "echo ran"));
  EXPECT_FALSE(await(pod, Stage::kGone).containers.at(0).started_at);
  EXPECT_EQ(output(pod), "");
}

TEST_P(Teardown, DaemonsThatOutliveTheMainProcessGetSigtermThenSigkill) {
  Order pod = shell("p", "(trap '' TERM; setsid sleep 120 & echo $!); exit 5");
  pod.spec.grace = 200ms;
  EXPECT_EQ(run(pod).code, 5);
  EXPECT_EQ(await(pod, Stage::kReleasing).containers.at(0).exit.value().code, 5);
  EXPECT_FALSE(known_to_kernel(Pid(std::stoi(output(pod)))));

  Order polite = shell("polite", "(setsid sleep 120 & echo $!)");
  polite.spec.grace = 1h;
  EXPECT_EQ(run(polite).code, 0);
  EXPECT_FALSE(known_to_kernel(Pid(std::stoi(output(polite)))));
}

TEST_P(Teardown, ForkingDoesNotOutrunTheKill) {
  const Order pod =
      shell("p", "trap '' TERM; echo ready; for i in $(seq 300); do (setsid sleep 120 &); done; sleep 120");
  start_until_ready(pod);
  EXPECT_EQ(run(stopped(pod, 20ms)).signal, SIGKILL);  // The rig looks for survivors.
}

TEST_P(Teardown, ATracedZombieIsStuckNamesItsTracerAndHeals) {
  const Order pod = traceable(shell("p", "echo ready; exec sleep 120"));
  const Pid pid = start_until_ready(pod);
  const Pid monitor = read_task(pid).value().parent;
  ASSERT_TRUE(eventually([&] { return read_task(pid).value().comm == "sleep"; }));
  Outsider tracer = trace(pid);
  const Instant before = boot_time();
  supervisor_->order(stopped(pod, 200ms));

  const Diagnosis stuck = await(pod, Stage::kStuck).stuck.value();
  EXPECT_GE(boot_time() - before, 200ms + options_.stuck_after);
  EXPECT_EQ(stuck.cause, Cause::kTraced);
  EXPECT_THAT(stuck.processes,
              ElementsAre(StuckProcess{pid, "sleep", 'Z', "", Holder{tracer.pid(), "hold"}}));
  EXPECT_THAT(stuck.remedy, HasSubstr(fmt::format("hold (pid {})", tracer.pid())));
  EXPECT_FALSE(stuck.live_threads);
  EXPECT_TRUE(read(pod, {}, 1h).value().ended);
  EXPECT_TRUE(comes_to_rest(monitor));
  EXPECT_EQ(run(shell("other", "exit 4")).code, 4);

  tracer.end(SIGTERM);
  EXPECT_FALSE(await(pod, Stage::kGone).stuck);
  EXPECT_FALSE(known_to_kernel(pid));
  EXPECT_THAT(stages(pod), ElementsAre(Stage::kRunning, Stage::kReleasing, Stage::kStuck, Stage::kGone));
}

TEST_P(Teardown, TheNaturalExitOfATracedProcessStartsTeardown) {
  Order pod = traceable(shell("p", "echo ready; " + kAwaitGo + "exit 6"));
  pod.spec.grace = 50ms;
  const Outsider tracer = trace(start_until_ready(pod));
  go(pod);
  const PodState state = await(pod, Stage::kStuck);
  EXPECT_EQ(state.containers.at(0).exit.value().code, 6);
  EXPECT_EQ(state.stuck.value().cause, Cause::kTraced);
}

TEST_F(Rig, AZombieWhoseParentIsOutsideIsStuckUntilReaped) {
  open();
  const Order pod = shell("p", "echo ready; exec sleep 120");
  start_until_ready(pod);
  const std::vector<Cgroup> parts = cgroups("/pods/p");
  if (std::ranges::none_of(parts, &Cgroup::v2)) GTEST_SKIP() << "no cgroup v2 is writable";
  Outsider guest([] { sleep(120); });
  for (const Cgroup& part : parts) {
    ASSERT_TRUE(write_setting(part.file("cgroup.procs"), std::to_string(guest.pid().value)));
  }
  supervisor_->order(stopped(pod, 100ms));

  const Diagnosis stuck = await(pod, Stage::kStuck).stuck.value();
  EXPECT_EQ(stuck.cause, Cause::kZombie);
  ASSERT_EQ(stuck.processes.size(), 1);
  EXPECT_EQ(stuck.processes[0].pid, guest.pid());
  EXPECT_EQ(stuck.processes[0].held_by.value().pid, Pid(getpid()));
  guest.end(0);
  await(pod, Stage::kGone);
}

TEST_F(Rig, HoldLetsGoWhenItsTimeIsUp) {
  open();
  const Order target = traceable(shell("target", kDeaf));
  const Pid pid = start_until_ready(target);
  const Order hold = shell("hold", fmt::format("{} trace {} 1", PICKET_HOLD, pid));
  EXPECT_EQ(run(hold).code, 0);
  EXPECT_EQ(output(hold), "ready\nreleased\n");
  EXPECT_EQ(run(stopped(target, 0ms)).signal, SIGKILL);
  EXPECT_EQ(run(shell("misuse", fmt::format("{} trace x 1", PICKET_HOLD))).code, 2);
}

TEST_F(Rig, ClosingWhilePodsAreBeingPreparedLeavesNoCgroup) {
  open();
  for (int index = 0; index < 20; ++index) {
    Order pod = shell(std::to_string(index), "true");
    pod.goal = Goal::kPrepared;
    supervisor_->order(pod);
  }
  await(shell("0", ""), Stage::kPrepared);
  close();
  EXPECT_THAT(cgroups(), IsEmpty());
}

TEST_F(Rig, NothingRunsWhilePodsJustRun) {
  open();
  const Pid pid = start_until_ready(shell("p", kDeaf));
  EXPECT_TRUE(comes_to_rest(read_task(pid).value().parent));
  for (const Task& thread : read_threads(Pid(getpid())).value_or(std::vector<Task>())) {
    EXPECT_TRUE(thread.process.pid == Pid(getpid()) || comes_to_rest(thread.process.pid));
  }
}

using Adoption = AnyUser;
FOR_ANY_USER(Adoption);

TEST_P(Adoption, PodsOutliveAKilledAgentWhichLeavesNoDescriptorOpen) {
  close();
  const Order pod = shell("p", "echo ready; " + kAwaitGo + "echo later; exit 7");
  Pipe terminal = Pipe::open().value();
  Outsider agent([&] {
    setpgid(0, 0);
    dup2(terminal.write.get(), STDOUT_FILENO);
    open();
    const Pid pid = start_until_ready(pod);
    std::ignore = write(STDOUT_FILENO, &pid, sizeof pid);
    sleep(120);
  });
  terminal.write = {};
  Pid pid;
  ASSERT_TRUE(eventually([&] { return ::read(terminal.read.get(), &pid, sizeof pid) == sizeof pid; }));
  kill(-agent.pid().value, GetParam() ? SIGINT : SIGKILL);
  agent.end(SIGKILL);
  char byte = 0;
  EXPECT_EQ(::read(terminal.read.get(), &byte, 1), 0);

  open({pod});
  EXPECT_EQ(await(pod, Stage::kRunning).containers.at(0).pid, pid);
  go(pod);
  EXPECT_EQ(run(pod).code, 7);
  EXPECT_EQ(output(pod), "ready\nlater\n");
}

TEST_P(Adoption, AnExitDuringTheOutageIsKeptAndNeverRunAgain) {
  const Order pod = shell("p", "echo ready; " + kAwaitGo + "echo later; exit 7");
  const Pid monitor = read_task(start_until_ready(pod)).value().parent;
  close();
  go(pod);
  ASSERT_TRUE(eventually([&] { return waitpid(monitor.value, nullptr, WNOHANG) > 0; }));
  for (int restarts = 0; restarts < 2; ++restarts) {
    open({pod});
    EXPECT_EQ(await(pod, Stage::kGone).containers.at(0).exit.value().code, 7);
    EXPECT_THAT(stages(pod), ElementsAre(Stage::kGone));
    EXPECT_EQ(output(pod), "ready\nlater\n");
    close();
  }
}

TEST_P(Adoption, AnAgentKilledAtAnyMomentOfAStartRunsThePodExactlyOnce) {
  close();
  std::vector<Order> pods;
  for (int round = 0; round < 25; ++round) {
    pods.push_back(shell(std::to_string(round), "echo ran"));
    pods.back().started_in = read_boot_id().value();
    Outsider agent([&] {
      open(pods);
      std::this_thread::sleep_for(round * 300us);
      raise(SIGKILL);
    });
    EXPECT_EQ(WTERMSIG(agent.end(0)), SIGKILL);
  }
  open(pods);
  for (const Order& pod : pods) {
    EXPECT_EQ(await(pod, Stage::kGone).containers.at(0).exit.value().reason, "Completed");
    EXPECT_EQ(output(pod), "ran\n");
  }
}

TEST_P(Adoption, ATeardownKeepsItsDeadline) {
  const Order pod = shell("p", kDeaf);
  start_until_ready(pod);
  supervisor_->order(stopped(pod, 700ms));
  await(pod, Stage::kReleasing);
  close();
  open({stopped(pod, 1h)});
  EXPECT_EQ(await(pod, Stage::kGone).containers.at(0).exit.value().signal, SIGKILL);
}

TEST_P(Adoption, AStuckPodIsStillStuck) {
  const Order pod = traceable(shell("p", kDeaf));
  Outsider tracer = trace(start_until_ready(pod));
  supervisor_->order(stopped(pod, 0ms));
  await(pod, Stage::kStuck);
  close();
  open({stopped(pod, 1h)});
  await(pod, Stage::kStuck);
  tracer.end(SIGTERM);
  await(pod, Stage::kGone);
  EXPECT_THAT(stages(pod), ElementsAre(Stage::kStuck, Stage::kGone));
}

TEST_P(Adoption, AnUnknownPodIsRemovedWithoutAReport) {
  const Order pod = shell("p", kDeaf);
  const Pid pid = start_until_ready(pod);
  close();
  open();
  EXPECT_TRUE(eventually([&] { return !exists(path(pod)); }));
  EXPECT_FALSE(known_to_kernel(pid));
  EXPECT_THAT(stages(pod), IsEmpty());
}

TEST_P(Adoption, AfterARebootPodsFollowTheirPolicyAndNoOldPidIsSignalled) {
  close();
  const Outsider stranger([] { sleep(120); });
  const Process process = read_task(stranger.pid()).value().process;
  Order never = shell("never", "echo ran");
  Order again = shell("again", "echo ran");
  never.started_in = again.started_in = BootId("an-earlier-boot");
  again.spec.restart = Restart::kOnFailure;
  const PodDirectory directory{path(never)};
  ASSERT_TRUE(directory.create(never.spec.containers));
  ASSERT_TRUE(directory.save(
      {.boot = never.started_in, .containers = {{{"main", process.pid}, process.started}}, .started = true}));

  open({never, again});
  EXPECT_EQ(await(never, Stage::kGone).containers.at(0).exit.value().reason, "ContainerStatusUnknown");
  EXPECT_EQ(output(never), "");
  const ContainerState rerun = await(again, Stage::kGone).containers.at(0);
  EXPECT_EQ(rerun.restarts, 1);
  EXPECT_EQ(rerun.exit.value().code, 0);
  EXPECT_FALSE(read_task(stranger.pid()).value().dead());
}

TEST_F(Rig, APodThatIsOrderedWhileItsOrphanIsRemovedRunsAfterwards) {
  Order pod = shell("p", "echo ran");
  pod.goal = Goal::kPrepared;
  ASSERT_TRUE(make_directory(options_.data_dir + "/pods", 0711));
  ASSERT_TRUE(PodDirectory{path(pod)}.create(pod.spec.containers));
  open();
  supervisor_->order(pod);
  await(pod, Stage::kPrepared);
  EXPECT_EQ(run(shell("p", "echo ran")).code, 0);
  EXPECT_EQ(output(pod), "ran\n");
}

TEST_P(Adoption, APodWhoseMonitorIsKilledFollowsItsPolicy) {
  Order pod = shell("p", "[ -e ran ] && exit 0; touch ran; echo ready; exec sleep 120");
  pod.spec.restart = Restart::kOnFailure;
  const Pid pid = start_until_ready(pod);
  const bool inherited = !cgroups("/pods/p").empty();
  send_signal(read_task(read_task(pid).value().parent).value().process, SIGKILL);
  if (inherited) kill(pid.value, SIGHUP);
  const auto ended = [](const PodState& state) { return state.containers.at(0).last_exit.has_value(); };
  if (inherited) await(pod, ended);
  ASSERT_TRUE(eventually([&] { return waitpid(pid.value, nullptr, WNOHANG) > 0; }));  // As init would.
  const ContainerState container = await(pod, Stage::kGone).containers.at(0);
  EXPECT_EQ(container.last_exit.value().code, inherited ? 128 + SIGHUP : 137);
  EXPECT_EQ(container.exit.value().code, 0);
  if (!inherited) {
    EXPECT_THAT(stages(pod), Not(Contains(Stage::kReleasing)));
  }
}

TEST_F(Rig, APodOfANewerProtocolIsRefusedUntouched) {
  const Order pod = shell("p", "true");
  open();
  run(pod);
  close();
  const std::string state = read_file(path(pod, "state")).value();
  std::string newer = state;
  newer.at(5) = kProtocolVersion + 1;  // After the length and the first field's tag.
  ASSERT_TRUE(write_setting(path(pod, "state"), newer));
  const auto refused = Supervisor::open(Spawner::start().value(), options_, {}, [](const PodState&) {});
  ASSERT_FALSE(refused);
  EXPECT_THAT(refused.error().message, HasSubstr("a newer picket"));
  EXPECT_EQ(read_file(path(pod, "state")).value(), newer);
  ASSERT_TRUE(write_setting(path(pod, "state"), state));
}

}  // namespace
}  // namespace picket::platform
