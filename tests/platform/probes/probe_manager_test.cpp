#include <csignal>

#include "tests/platform/rig.h"

namespace picket::platform {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Probes = AnyUser;
FOR_ANY_USER(Probes);

Action script(std::string text) { return RunProgram{{"sh", "-c", std::move(text)}}; }

Probe often(std::string text, int failures = 1) {
  return {.action = script(std::move(text)), .timeout = kPatience, .period = 20ms, .failures = failures};
}

ProbesAndHooks& probes_in(Order& pod) { return pod.spec.containers.front().probes; }

auto is(Health health) {
  return [health](const PodState& state) {
    return state.containers.at(0).pid && state.containers.at(0).health == health;
  };
}

// Counts its tries in the file `tries`, and passes where `results` has a y.
std::string scripted(std::string_view results) {
  return fmt::format("echo >> tries; n=$(wc -l < tries); echo try $n; [ \"$(echo {} | cut -c$n)\" = y ]",
                     results);
}

TEST_P(Probes, ReadinessChangesOnlyAtItsThresholdsAndOnlyChangesAreReported) {
  Order pod = shell("p", "exec sleep 120");
  probes_in(pod).readiness = often(scripted("ynyynnynnn"), 3);
  probes_in(pod).readiness->successes = 2;
  supervisor_->order(pod);
  const PodState failed = await(pod, [](const PodState& state) { return !state.warnings.empty(); });
  EXPECT_EQ(failed.warnings.back(), "container main: its readiness probe failed: exit code 1: try 10");
  EXPECT_EQ(failed.containers.at(0).health, Health::kUnready);
  ASSERT_TRUE(eventually([&] { return read_file(path(pod, "scratch/tries")).value().size() > 15; }));
  std::vector<Health> reported;
  for (const PodState& state : reports(pod)) reported.push_back(state.containers.at(0).health);
  EXPECT_THAT(reported, ElementsAre(Health::kUnready, Health::kReady, Health::kUnready));
}

TEST_P(Probes, LivenessRestartsAContainerWithNoAgentEvenIfItLeavesWithZero) {
  Order pod = shell("p", "trap 'echo term; exit 0' TERM; rm -f go; echo ready; while sleep 0.02; do :; done");
  pod.spec.restart = Restart::kOnFailure;
  probes_in(pod).startup = often("[ ! -e go ]", 10'000);
  probes_in(pod).liveness = often("[ ! -e go ]");
  probes_in(pod).pre_stop = script("echo hook");
  start_until_ready(pod);
  await(pod, is(Health::kReady));
  close();
  go(pod);
  ASSERT_TRUE(eventually([&] { return !exists(path(pod, "scratch/go")); }));
  open({pod});
  const ContainerState again =
      await(pod, [](const PodState& state) { return state.containers.at(0).restarts == 1; }).containers.at(0);
  EXPECT_EQ(again.last_exit.value().message, "its liveness probe failed: exit code 1");
  EXPECT_THAT(output(pod), testing::StartsWith("ready\nhook\nterm\n"));
}

TEST_P(Probes, AProbeThatHangsIsKilledWithItsChildrenAndSoIsAContainerThatIgnoresSigterm) {
  Order pod = shell("p", "trap '' TERM; touch up; exec sleep 120");
  pod.spec.grace = 1h;
  probes_in(pod).startup = often("[ -e up ]", 10'000);
  probes_in(pod).liveness = often("trap '' TERM; sleep 120 & wait", 2);
  probes_in(pod).liveness->timeout = 300ms;
  probes_in(pod).liveness->grace = 50ms;
  const Exit exit = run(pod);
  EXPECT_EQ(exit.signal, SIGKILL);
  EXPECT_THAT(exit.message, HasSubstr("its liveness probe failed"));
}

TEST_P(Probes, ASidecarHoldsBackTheNextContainerAndItsOtherProbesUntilItHasStartedUp) {
  Order pod = shell("p", "wc -l < tries");
  ContainerSpec sidecar{.name = "s", .argv = {"sleep", "120"}, .role = ContainerRole::kSidecar};
  sidecar.probes = {.startup = often(scripted("nnny"), 4), .liveness = often("[ $(wc -l < tries) = 4 ]")};
  pod.spec.containers.insert(pod.spec.containers.begin(), sidecar);
  EXPECT_EQ(run(pod).message, "");
  EXPECT_EQ(output(pod), "4\n");
}

TEST_P(Probes, AMissingProgramFailsTheProbeByName) {
  Order pod = shell("p", "exec sleep 120");
  probes_in(pod).startup =
      Probe{.action = RunProgram{{"no-such-program"}}, .timeout = kPatience, .failures = 1};
  EXPECT_THAT(run(pod).message, HasSubstr("its startup probe failed: cannot run \"no-such-program\""));
}

TEST_P(Probes, PostStartComesBeforeTheNextContainerAndStopsItsOwnIfItFails) {
  Order pod = shell("p", "until [ -e second ]; do sleep 0.02; done");
  pod.spec.containers[0].env = {"WORD=hooked"};
  probes_in(pod).post_start = script("sleep 0.2; echo $WORD > note");
  pod.spec.containers.push_back({.name = "b", .argv = {"sh", "-c", "cat note; touch second"}});
  EXPECT_EQ(run(pod).code, 0);
  EXPECT_EQ(output(pod, Stream::kStdout, "b"), "hooked\n");

  Order failing = shell("failing", "exec sleep 120");
  probes_in(failing).post_start = script("exit 4");
  EXPECT_EQ(run(failing).message, "its postStart hook failed: exit code 4");
}

TEST_P(Probes, PreStopHoldsBackSigtermButNotSigkill) {
  Order pod = shell("p", "echo ready; exec sleep 120");
  probes_in(pod).pre_stop = script("echo hook; sleep 120");
  const Pid pid = start_until_ready(pod);
  supervisor_->order(stopped(pod, 1h));
  ASSERT_TRUE(eventually([&] { return output(pod) == "ready\nhook\n"; }));
  EXPECT_FALSE(read_task(pid).value().dead());
  supervisor_->order(stopped(pod, 0ms));
  EXPECT_EQ(await(pod, Stage::kGone).containers.at(0).exit.value().message,
            "its preStop hook outlasted the grace period");
}

TEST_F(Rig, AProbeThatWillNotDieIsNotRepeatedAndIsNamedAtTeardown) {
  if (geteuid() != 0) GTEST_SKIP() << "only root is sure to be allowed to trace a probe";
  open();
  Order pod = shell("p", "exec sleep 120");
  probes_in(pod).readiness = often("echo $$ >> tries; exec sleep 120", 2);
  probes_in(pod).readiness->timeout = 2s;
  supervisor_->order(pod);
  const auto tries = [&] { return read_file(path(pod, "scratch/tries")).value_or(""); };
  ASSERT_TRUE(eventually([&] { return !tries().empty(); }));
  const Pid probe(std::stoi(tries()));
  Outsider tracer = trace(probe);
  const PodState failed = await(pod, [](const PodState& state) { return !state.warnings.empty(); });
  EXPECT_THAT(failed.warnings.back(), HasSubstr(fmt::format("(pid {}) has survived SIGKILL", probe)));
  supervisor_->order(stopped(pod, 0ms));
  EXPECT_EQ(await(pod, Stage::kStuck).stuck.value().processes.at(0).pid, probe);
  tracer.end(SIGKILL);
  await(pod, Stage::kGone);
}

}  // namespace
}  // namespace picket::platform
