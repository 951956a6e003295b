#include <sys/wait.h>

#include <csignal>

#include "platform/linux/host.h"
#include "platform/state/pod_directory.h"
#include "platform/state/record.h"
#include "tests/platform/rig.h"

namespace picket::platform {
namespace {

using ContainerOrder = AnyUser;
FOR_ANY_USER(ContainerOrder);

ContainerSpec init_container(std::string name, std::string script) {
  return {.name = std::move(name), .argv = {"sh", "-c", std::move(script)}, .role = ContainerRole::kInit};
}

// It makes the file NAME once it is up, and is slow to write its name to the file `order` when told to stop.
ContainerSpec sidecar(const std::string& name, std::string_view delay = "0") {
  const std::string script =
      fmt::format("trap 'sleep {1}; echo {0} >> order; exit 9' TERM; touch {0}; {2}", name, delay, kAwaitGo);
  return {.name = name, .argv = {"sh", "-c", script}, .role = ContainerRole::kSidecar};
}

std::string await_file(std::string_view name) {
  return fmt::format("for i in $(seq 3000); do [ -e {} ] && break; sleep 0.02; done; ", name);
}

Order behind(const std::vector<ContainerSpec>& first, Order pod) {
  pod.spec.containers.insert(pod.spec.containers.begin(), first.begin(), first.end());
  return pod;
}

TEST_P(ContainerOrder, InitContainersRunOneByOneAndOnlyOnceThePodIsStarted) {
  const Order pod = behind(
      {init_container("a", "echo a > order; echo said"), init_container("b", kAwaitGo + "echo b >> order")},
      shell("p", "cat order"));
  Order prepare = pod;
  prepare.goal = Goal::kPrepared;
  supervisor_->order(prepare);
  EXPECT_FALSE(await(pod, Stage::kPrepared).containers.at(0).started_at);

  supervisor_->order(pod);
  const PodState midway = await(pod, [](const PodState& state) { return bool(state.containers.at(1).pid); });
  EXPECT_EQ(midway.containers[0].exit.value().code, 0);
  EXPECT_EQ(midway.containers[2].waits_for, Waiting::kPredecessor);
  EXPECT_TRUE(read(pod, {}, 0ms, "a").value().ended);
  EXPECT_FALSE(read(pod, {}, 0ms).value().ended);
  go(pod);
  await(pod, Stage::kGone);
  EXPECT_EQ(output(pod), "a\nb\n");
}

TEST_P(ContainerOrder, AFailedInitContainerEndsAPodThatIsNeverRestarted) {
  const Order pod = behind({sidecar("s"), init_container("a", "exit 3")}, shell("p", "echo ran"));
  supervisor_->order(pod);
  const PodState gone = await(pod, Stage::kGone);
  EXPECT_TRUE(gone.containers.at(0).exit);
  EXPECT_EQ(gone.containers.at(1).exit.value().code, 3);
  EXPECT_FALSE(gone.containers.at(2).started_at);
}

TEST_P(ContainerOrder, AnInitContainerIsRetriedUntilItSucceedsAndNoLonger) {
  Order pod =
      behind({init_container("a", "[ -e tried ] || { touch tried; exit 1; }")}, shell("p", "exec sleep 120"));
  pod.spec.restart = Restart::kAlways;
  supervisor_->order(pod);
  const PodState up = await(pod, [](const PodState& state) { return bool(state.containers.at(1).pid); });
  EXPECT_EQ(up.containers[0].restarts, 1);
  EXPECT_EQ(up.containers[0].exit.value().code, 0);
}

TEST_P(ContainerOrder, WhatAnInitContainerLeftIsGoneBeforeTheNextStarts) {
  const Order pod = behind({init_container("a", "setsid sleep 120 & echo $! > left")},
                           shell("p", "[ -e /proc/$(cat left) ] && echo there || echo gone"));
  run(pod);
  EXPECT_EQ(output(pod), "gone\n");
}

TEST_P(ContainerOrder, SidecarsStopAfterTheMainContainersTheLastFirst) {
  const std::string script = "trap 'sleep 0.2; echo main >> order; exit' TERM; " + await_file("a") +
                             await_file("b") + "echo ready; " + kAwaitGo;
  const Order pod = behind({sidecar("a"), sidecar("b", "0.1")}, shell("p", script));
  start_until_ready(pod);
  supervisor_->order(stopped(pod, kPatience));
  await(pod, Stage::kGone);
  EXPECT_EQ(read_file(path(pod, "scratch/order")).value(), "main\nb\na\n");
}

TEST_P(ContainerOrder, ASidecarIsRestartedWhateverThePolicyAndEndsWithThePod) {
  ContainerSpec flaky = sidecar("s");
  flaky.argv.back().insert(0, "[ -e tried ] || { " + await_file("up") + "touch tried; exit 0; }; ");
  const Order pod = behind({flaky}, shell("p", "touch up; " + await_file("s")));
  supervisor_->order(pod);
  const PodState gone = await(pod, Stage::kGone);
  EXPECT_EQ(gone.containers.at(0).restarts, 1);
  EXPECT_EQ(gone.containers.at(0).exit.value().code, 9);
  EXPECT_EQ(gone.containers.at(1).exit.value().code, 0);
}

TEST_F(Rig, AReplacementMonitorRunsNoInitContainerAgain) {
  open();
  if (cgroups().empty()) GTEST_SKIP() << "no cgroup is writable";
  const Order pod = behind({init_container("a", "echo ran"), sidecar("s"), init_container("b", "echo ran")},
                           shell("p", "echo ready; " + await_file("leave")));
  start_until_ready(pod);
  await(pod, [](const PodState& state) { return bool(state.containers.at(3).pid); });
  const auto monitor = [&] { return PodDirectory{path(pod)}.load().value().value().monitor; };
  const Process lost = monitor();
  send_signal(lost, SIGKILL);
  ASSERT_TRUE(eventually([&] { return monitor() != lost; }));
  supervisor_->order(stopped(pod, kPatience));
  ASSERT_TRUE(eventually([&] {
    waitpid(-1, nullptr, WNOHANG);  // As init would.
    return stages(pod).back() == Stage::kGone;
  }));
  for (const char* name : {"a", "b"}) EXPECT_EQ(output(pod, Stream::kStdout, name), "ran\n");
  EXPECT_EQ(output(pod), "ready\n");
}

TEST_P(ContainerOrder, TheRunLimitCoversInitContainersAndRestarts) {
  Order slow = behind({init_container("a", "exec sleep 120")}, shell("slow", "true"));
  Order crashing = shell("crashing", "exit 1");
  Order quick = shell("quick", "true");
  crashing.spec.restart = Restart::kAlways;
  slow.spec.run_limit = crashing.spec.run_limit = 300ms;
  quick.spec.run_limit = 1h;
  for (const Order& pod : {slow, crashing, quick}) supervisor_->order(pod);
  const PodState gone = await(slow, Stage::kGone);
  EXPECT_TRUE(gone.deadline_exceeded);
  EXPECT_EQ(gone.containers.at(0).exit.value().signal, SIGTERM);
  EXPECT_FALSE(gone.containers.at(1).started_at);
  EXPECT_TRUE(await(crashing, Stage::kGone).deadline_exceeded);
  EXPECT_FALSE(await(quick, Stage::kGone).deadline_exceeded);
}

TEST_P(ContainerOrder, TheRunLimitIsKeptWithNoAgent) {
  Order pod = shell("p", "trap '' TERM; echo ready; exec sleep 120");
  pod.spec.run_limit = 1s;
  pod.spec.grace = 100ms;
  const Instant before = boot_time();
  supervisor_->order(pod);
  const Pid pid = await(pod, Stage::kRunning).containers.at(0).pid;
  close();
  EXPECT_TRUE(eventually([&] { return !known_to_kernel(pid); }));
  EXPECT_GE(boot_time() - before, 1s);
  open({pod});
  EXPECT_TRUE(await(pod, Stage::kGone).deadline_exceeded);
}

TEST_P(ContainerOrder, AfterARebootInitContainersRunAgainInWhatIsLeftOfTheRunLimit) {
  close();
  Order pod = behind({init_container("a", "echo ran")}, shell("p", "exec sleep 120"));
  pod.started_in = BootId("an-earlier-boot");
  pod.spec.restart = Restart::kAlways;
  pod.spec.run_limit = 100h;
  Record record{.boot = pod.started_in,
                .containers = records_for(pod.spec.containers),
                .started = true,
                .run_limit = RunLimit{Instant(1ms), 1h}};
  record.containers[0].exit = Exit{.reason = "Completed"};
  record.containers[1].waits_for = Waiting::kNothing;
  const PodDirectory directory{path(pod)};
  ASSERT_TRUE(directory.create(pod.spec.containers) && directory.save(record));

  const Instant before = boot_time();
  open({pod});
  await(pod, [](const PodState& state) { return bool(state.containers.at(1).pid); });
  EXPECT_EQ(output(pod, Stream::kStdout, "a"), "ran\n");
  const Instant ends_at = directory.load().value().value().run_limit.value().ends_at;
  EXPECT_GT(ends_at, before + 59min);
  EXPECT_LE(ends_at, boot_time() + 1h);
}

}  // namespace
}  // namespace picket::platform
