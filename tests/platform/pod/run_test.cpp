#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "platform/linux/cgroup_tree.h"
#include "platform/linux/host.h"
#include "platform/logs/output_rotation.h"
#include "tests/platform/rig.h"

namespace picket::platform {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

using Running = AnyUser;
FOR_ANY_USER(Running);

TEST_P(Running, KeepsTheExitAndEachStream) {
  const WallTime before = wall_time();
  const Order pod = shell("p", "echo out; echo err >&2; exit 7");
  const Exit exit = run(pod);
  EXPECT_EQ(exit.code, 7);
  EXPECT_EQ(exit.reason, "Error");
  EXPECT_EQ(output(pod), "out\n");
  EXPECT_EQ(output(pod, Stream::kStderr), "err\n");
  const Output all = read(pod, {}, 0ms).value();
  EXPECT_TRUE(all.ended);
  EXPECT_GE(all.chunks.at(0).at, before);
  EXPECT_THAT(stages(pod), Not(Contains(Stage::kReleasing)));

  EXPECT_EQ(run(shell("ok", "true")).reason, "Completed");
  const Exit killed = run(shell("killed", "kill -USR1 $$"));
  EXPECT_EQ(killed.signal, SIGUSR1);
  EXPECT_EQ(killed.code, 128 + SIGUSR1);
}

TEST_P(Running, APreparedPodRunsOnlyWhenToldAndOnlyOnce) {
  const Order pod = shell("p", "echo ran");
  Order prepare = pod;
  prepare.goal = Goal::kPrepared;
  supervisor_->order(prepare);
  EXPECT_FALSE(await(pod, Stage::kPrepared).containers.at(0).started_at);
  EXPECT_THAT(read(pod, {}, 50ms).value().chunks, IsEmpty());
  run(pod);
  supervisor_->order(prepare);
  supervisor_->order(pod);
  EXPECT_EQ(output(pod), "ran\n");
  EXPECT_EQ(stages(pod).back(), Stage::kGone);
}

TEST_P(Running, InheritsNothingFromTheAgent) {
  close();
  const Fd inheritable(::open("/dev/zero", O_RDONLY));
  sigset_t usr2;
  sigemptyset(&usr2);
  sigaddset(&usr2, SIGUSR2);
  sigprocmask(SIG_BLOCK, &usr2, nullptr);
  const auto hangup = signal(SIGHUP, SIG_IGN);
  open();
  signal(SIGHUP, hangup);
  sigprocmask(SIG_UNBLOCK, &usr2, nullptr);

  Order pod = shell("p", "ls /proc/$$/fd; readlink /proc/$$/fd/0; umask; pwd; cat /proc/$$/oom_score_adj");
  pod.spec.containers.push_back({.name = "env", .argv = {"env"}, .env = {"A=1", "A=2=3"}});
  pod.spec.containers.push_back({.name = "signals", .argv = {"grep", "^Sig[BI]", "/proc/self/status"}});
  run(pod);
  const std::string scratch = path(pod, "scratch");
  EXPECT_EQ(output(pod), "0\n1\n2\n/dev/null\n0022\n" + scratch + "\n1000\n");
  EXPECT_EQ(
      output(pod, Stream::kStdout, "env"),
      "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\nHOME=" + scratch + "\nA=2=3\n");
  EXPECT_EQ(output(pod, Stream::kStdout, "signals"),
            "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
}

TEST_P(Running, WhatCannotStartSaysWhy) {
  const std::vector<std::pair<ContainerSpec, std::string>> cases = {
      {{.argv = {"no-such-program"}}, "cannot run \"no-such-program\": No such file or directory"},
      {{.argv = {"true"}, .env = {"PATH=/none"}}, "cannot run \"true\": No such file or directory"},
      {{.argv = {"/etc/passwd"}}, "cannot run \"/etc/passwd\": Permission denied"},
      {{.argv = {"true"}, .working_dir = "/none"}, "cannot enter the working directory /none"},
      {{.argv = {"true"}, .user = UserId(geteuid() == 0 ? -1U : 0U)}, "cannot run as user"},
      {{.argv = {"echo", std::string("a\0b", 3)}}, "NUL"},
      {{}, "no command"},
  };
  for (int index = 0; const auto& [container, message] : cases) {
    const Order pod{.spec = {.id = PodId(std::to_string(index++)), .containers = {container}},
                    .goal = Goal::kRunning};
    const Exit exit = run(pod);
    EXPECT_EQ(exit.code, 128);
    EXPECT_EQ(exit.reason, "StartError");
    EXPECT_THAT(exit.message, HasSubstr(message));
    EXPECT_THAT(stages(pod), ElementsAre(Stage::kGone));
  }
}

TEST_P(Running, AFaultOfTheNodeLeavesThePodUnprepared) {
  const Order pod = shell("p", "true");
  ASSERT_TRUE(open_file(options_.data_dir + "/pods/p", O_WRONLY | O_CREAT));
  supervisor_->order(pod);
  EXPECT_THAT(await(pod, Stage::kPrepareFailed).message, HasSubstr("Not a directory"));
  EXPECT_THAT(cgroups("/pods/p"), IsEmpty());
}

TEST_P(Running, RestartsAFailedContainerWithBackoffWhileTheOtherRuns) {
  Order pod = shell("p", "echo run; echo >> runs; [ $(wc -l < runs) = 3 ] && touch go");
  pod.spec.containers.push_back({.name = "other", .argv = {"sh", "-c", kAwaitGo}});
  pod.spec.restart = Restart::kOnFailure;
  const Instant before = boot_time();
  EXPECT_EQ(run(pod).code, 0);
  EXPECT_GE(boot_time() - before, 1s + 2s);
  const PodState state = await(pod, Stage::kGone);
  EXPECT_EQ(state.containers.at(0).restarts, 2);
  EXPECT_EQ(state.containers.at(0).last_exit.value().code, 1);
  EXPECT_EQ(state.containers.at(1).restarts, 0);
  EXPECT_EQ(output(pod), "run\nrun\nrun\n");
}

TEST_P(Running, ARestartClearsWhatTheLastRunLeftAndAStopEndsTheBackoff) {
  Order pod = shell("p", "setsid sleep 60 & echo $!");
  pod.spec.restart = Restart::kAlways;
  supervisor_->order(pod);
  await(pod,
        [](const PodState& state) { return state.containers[0].restarts > 0 && !state.containers[0].pid; });
  const Pid first(std::stoi(output(pod)));
  EXPECT_TRUE(eventually([&] { return !known_to_kernel(first); }));
  supervisor_->order(stopped(pod, 1h));
  EXPECT_TRUE(await(pod, Stage::kGone).containers.at(0).exit);
}

TEST_P(Running, AReaderWaitsForOutputAndForItsEnd) {
  const Order pod = shell("p", "sleep 0.1; echo one; sleep 0.1; echo two; " + kAwaitGo);
  supervisor_->order(pod);
  std::string text;
  Output part;
  while (text != "one\ntwo\n") {
    part = read(pod, part.next, 1h).value();
    ASSERT_THAT(part.chunks, Not(IsEmpty()));
    for (const OutputChunk& chunk : part.chunks) text += chunk.bytes;
  }
  EXPECT_FALSE(part.ended);
  go(pod);
  EXPECT_TRUE(read(pod, part.next, 1h).value().ended);
  EXPECT_THAT(read(pod, {}, 0ms, "../state").error().message, HasSubstr("no container"));
}

TEST_P(Running, ForgettingRemovesTheFilesOnceThePodIsGone) {
  const Order pod = shell("p", "mkdir -p a/b; chmod 0 a; echo ready; " + kAwaitGo);
  start_until_ready(pod);
  supervisor_->forget(pod.spec.id);
  EXPECT_EQ(output(pod), "ready\n");
  go(pod);
  EXPECT_TRUE(eventually([&] { return !exists(path(pod)) && !read(pod, {}, 0ms); }));
}

TEST_P(Running, ManyPodsAtOnceLeaveNoDescriptorBehind) {
  const auto descriptors = [] {
    int count = 0;
    for (int number = 0; number < 1024; ++number) count += fcntl(number, F_GETFD) >= 0;
    return count;
  };
  const int before = descriptors();
  std::vector<Order> pods;
  for (int index = 0; index < 60; ++index) {
    pods.push_back(shell(std::to_string(index), fmt::format("exit {}", index)));
    supervisor_->order(pods.back());
    if (index % 2 == 1) supervisor_->order(stopped(pods.back(), 0ms));
  }
  for (std::size_t index = 0; index < pods.size(); ++index) {
    const PodState state = await(pods[index], Stage::kGone);
    EXPECT_TRUE(index % 2 == 1 || state.containers.at(0).exit.value().code == static_cast<int>(index));
  }
  EXPECT_TRUE(eventually([&] { return descriptors() == before; }));
}

TEST_F(Rig, OutputIsBoundedAndKeepsItsNewestPartWhole) {
  open();
  const Order pod = shell("p", "seq 4000000");
  run(pod);
  const std::string kept = output(pod);
  EXPECT_GT(kept.size(), kMaxOutputFile * 9 / 10);
  EXPECT_LE(kept.size(), 2 * kMaxOutputFile);
  const std::size_t start = kept.find('\n') + 1;
  const int first = std::stoi(kept.substr(start, 8));
  EXPECT_TRUE(kept.ends_with("\n4000000\n"));
  EXPECT_EQ(kept.size() - start, (4'000'000 - first + 1) * 8);
}

TEST_F(Rig, AnotherUserHasAScratchDirectoryAndNothingElse) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can run a pod as another user";
  open();
  Order pod =
      shell("p", "id -u; id -G; touch ~/made && echo wrote > /dev/stdout; cat ../state || ls .. || exit 9");
  pod.spec.containers[0].user = UserId(1);  // daemon
  pod.spec.containers.push_back({.name = "b",
                                 .argv = {"sh", "-c", "touch ~/made && id -G"},
                                 .user = UserId(54321),
                                 .group = GroupId(77)});
  EXPECT_EQ(run(pod).code, 9);
  EXPECT_EQ(output(pod), "1\n1\nwrote\n");
  EXPECT_EQ(output(pod, Stream::kStdout, "b"), "77\n");
  EXPECT_THAT(await(pod, Stage::kGone).warnings, IsEmpty());

  ASSERT_EQ(chmod((options_.data_dir + "/..").c_str(), 0700), 0);
  Order walled_in = shell("q", "touch made");
  walled_in.spec.containers[0].user = UserId(1);
  EXPECT_EQ(run(walled_in).code, 0);
  EXPECT_THAT(await(walled_in, Stage::kGone).warnings, ElementsAre(HasSubstr("is closed to user 1")));
}

TEST_F(Rig, LimitsReachTheKernel) {
  open();
  if (!enforces("cpu") || !enforces("memory") || !enforces("pids"))
    GTEST_SKIP() << supervisor_->shortfalls()[0];
  Order pod = shell("p", "echo ready; exec sleep 60");
  pod.spec.limits = {MilliCpus(250), MilliCpus(500), Bytes(64 << 20)};
  const Pid pid = start_until_ready(pod);
  const std::map<std::string, std::string> expected = {
      {"cpu.shares", "256"},       {"cpu.cfs_quota_us", "50000"},         {"cpu.weight", "25"},
      {"cpu.max", "50000 100000"}, {"memory.limit_in_bytes", "67108864"}, {"memory.max", "67108864"},
      {"pids.max", "16384"}};
  int found = 0;
  for (const Cgroup& part : cgroups("/pods/p")) {
    EXPECT_THAT(split(read_file(part.file("cgroup.procs")).value(), '\n'),
                Contains(std::to_string(pid.value)));
    for (const auto& [file, value] : expected) {
      const Result<std::string> text = read_file(part.file(file));
      EXPECT_EQ(text.value_or(value + "\n"), value + "\n") << file;
      found += text.has_value();
    }
  }
  EXPECT_EQ(found, 4);
}

TEST_F(Rig, PodsGoUnderTheParentThatIsGiven) {
  const std::string mounts = read_file("/proc/self/mountinfo").value();
  const std::vector<Cgroup> own = locate_cgroups(mounts, read_file("/proc/self/cgroup").value(), "");
  std::string deepest;
  for (const Cgroup& each : own) deepest = std::max(deepest, each.path);
  const auto above = [&](const Cgroup& each) {
    return (deepest + "/").starts_with(each.path + "/") && access(each.directory.c_str(), W_OK) == 0;
  };
  if (own.empty() || !std::ranges::all_of(own, above))
    GTEST_SKIP() << "no one path is ours in every hierarchy";

  options_.cgroup_parent = fmt::format("{}/parent-{}", deepest, options_.instance);
  open();
  const Order pod = shell("p", "cat /proc/self/cgroup");
  run(pod);
  EXPECT_THAT(output(pod),
              HasSubstr(fmt::format(":{}/picket-{}/pods/p\n", options_.cgroup_parent, options_.instance)));
  close();
  for (const Cgroup& parent : locate_cgroups(mounts, "", options_.cgroup_parent))
    EXPECT_FALSE(exists(parent.directory));
}

TEST_F(Rig, TinyLimitsRunUnderTheFloorsWithWarnings) {
  open();
  if (!enforces("cpu") || !enforces("memory")) GTEST_SKIP() << supervisor_->shortfalls()[0];
  Order pod = shell("p", "sleep 0.01; exit 0");
  pod.spec.limits = pod.spec.containers[0].limits = {MilliCpus(1), MilliCpus(1), Bytes(300)};
  EXPECT_EQ(run(pod).reason, "Completed");
  EXPECT_THAT(await(pod, Stage::kGone).warnings, ElementsAre(HasSubstr("300 bytes"), HasSubstr("10m")));
}

TEST_F(Rig, AnOomKillIsToldFromAnyOtherKill) {
  open();
  if (!enforces("memory")) GTEST_SKIP() << supervisor_->shortfalls()[0];
  Order greedy = shell("greedy", "exec dd if=/dev/zero of=/dev/null bs=200M count=1");
  Order killed = shell("killed", "kill -9 $$");
  greedy.spec.limits.memory = killed.spec.limits.memory = Bytes(16 << 20);
  const Exit exit = run(greedy);
  EXPECT_EQ(exit.reason, "OOMKilled");
  EXPECT_EQ(exit.code, 137);
  EXPECT_EQ(run(killed).reason, "Error");
}

TEST_F(Rig, WithoutCgroupsItSaysWhatIsNotEnforced) {
  if (geteuid() == 0) become_ordinary_user();
  open();
  if (!cgroups().empty()) GTEST_SKIP() << "this user may write cgroups";
  EXPECT_THAT(supervisor_->shortfalls(), Contains(HasSubstr("limits are not enforced")));
  Order pod = shell("p", "true");
  pod.spec.containers[0].limits = {.cpu = MilliCpus(500), .memory = Bytes(64 << 20)};
  EXPECT_EQ(run(pod).code, 0);
  EXPECT_THAT(await(pod, Stage::kGone).warnings, ElementsAre("the cpu limit is not enforced on this node"));
}

}  // namespace
}  // namespace picket::platform
