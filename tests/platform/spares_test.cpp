#include <sys/xattr.h>

#include <csignal>

#include "base/text.h"
#include "platform/monitor.h"
#include "platform/pod_directory.h"
#include "tests/platform/rig.h"

namespace picket::platform {
namespace {

using testing::HasSubstr;

class HandingOn : public AnyUser {
 protected:
  // Each call is another pod, whose first line of output names its monitor.
  Order next_pod(const std::string& script = "") {
    return shell(fmt::format("p{}", ++pods_), "echo $PPID; " + script);
  }

  Pid monitor_of(const Order& pod) { return Pid(parse_integer<int>(split(output(pod), '\n').at(0)).value()); }

  Pid run_to_success(const Order& pod) {
    EXPECT_EQ(run(pod).code, 0);
    return monitor_of(pod);
  }

  // A slow machine may take longer over a pair than a spare lasts, so this tries until one is quick enough.
  std::pair<Order, Order> run_pair_on_one_monitor(const std::string& first, const std::string& second) {
    std::pair<Order, Order> pair;
    EXPECT_TRUE(eventually([&] {
      pair = {next_pod(first), next_pod(second)};
      const Pid monitor = run_to_success(pair.first);
      return run_to_success(pair.second) == monitor;
    }));
    return pair;
  }

 private:
  int pods_ = 0;
};
FOR_ANY_USER(HandingOn);

TEST_P(HandingOn, TheNextPodHasItsOwnNameOutputAndDescriptors) {
  const auto [first, second] = run_pair_on_one_monitor("echo first", "ls /proc/$$/fd; cat /proc/self/cgroup");
  EXPECT_EQ(output(first), fmt::format("{}\nfirst\n", monitor_of(first)));
  EXPECT_THAT(output(second), testing::ContainsRegex("^[0-9]+\n0\n1\n2\n[0-9]+:"));
  for (const Cgroup& part : cgroups("/pods")) {
    if (part.has("devices")) continue;
    EXPECT_THAT(output(second), HasSubstr(fmt::format(":{}\n", part.child(second.spec.id.text).path)));
  }
}

TEST_P(HandingOn, AnEmptyScratchDirectoryMoves) {
  const auto [first, second] = run_pair_on_one_monitor("stat -c %i .", "stat -c %i .; touch ~/made");
  EXPECT_EQ(output(first), output(second));
  EXPECT_TRUE(exists(path(second, "scratch/made")));
}

TEST_P(HandingOn, AScratchDirectoryThatWasUsedStays) {
  for (const char* use : {"touch left", "chmod 755 ."}) {
    const auto [first, second] = run_pair_on_one_monitor(use, "ls -A; stat -c %a .");
    EXPECT_TRUE(exists(path(first, "scratch")));
    EXPECT_EQ(output(second), fmt::format("{}\n700\n", monitor_of(first)));
  }
}

TEST_P(HandingOn, AScratchDirectoryWithAnAttributeStays) {
  const Order marked = next_pod("echo ready; " + kAwaitGo + "rm go");
  start_until_ready(marked);
  const std::string scratch = path(marked, "scratch");
  if (setxattr(scratch.c_str(), "user.mark", "", 0, 0) < 0) GTEST_SKIP() << "this disk keeps no attributes";
  go(marked);
  await(marked, Stage::kGone);
  const Order next = next_pod();
  run_to_success(next);
  EXPECT_LT(getxattr(path(next, "scratch").c_str(), "user.mark", nullptr, 0), 0);
}

TEST_P(HandingOn, AHaltOfOnePodDoesNotReachTheNext) {
  Order halted = next_pod("trap '' TERM; echo ready; " + kAwaitGo);
  halted.spec.grace = Duration(0);
  start_until_ready(halted);
  send_signal(read_task(monitor_of(halted)).value().process, kHaltSignal);
  await(halted, Stage::kGone);
  const Pid monitor = run_to_success(next_pod("/bin/true; /bin/true"));

  if (const Result<Task> spare = read_task(monitor)) send_signal(spare->process, kHaltSignal);
  run_to_success(next_pod());
}

// The next agent would take the monitor's new children for that pod's leftovers.
TEST_P(HandingOn, NoFinishedRecordNamesTheMonitor) {
  const Order first = run_pair_on_one_monitor("", "").first;
  EXPECT_EQ(PodDirectory{path(first)}.load().value().value().monitor, Process());
}

TEST_P(HandingOn, WhatNoPodTakesUpGoes) {
  const Pid monitor = run_to_success(next_pod());
  EXPECT_TRUE(eventually([&] { return !known_to_kernel(monitor); }));
  for (const Cgroup& part : cgroups("/pods"))
    EXPECT_TRUE(eventually([&] { return part.children().empty(); }));
}

TEST_P(HandingOn, ASpareThatWasKilledIsPassedOver) {
  const Pid monitor = run_to_success(next_pod());
  if (const Result<Task> spare = read_task(monitor)) send_signal(spare->process, SIGKILL);
  ASSERT_TRUE(eventually([&] { return !known_to_kernel(monitor); }));
  EXPECT_NE(run_to_success(next_pod()), monitor);
}

TEST_P(HandingOn, OnePodsLimitsAreNotTheNexts) {
  if (!enforces("memory")) GTEST_SKIP() << "no memory limit is enforced";
  for (const Bytes limit : {Bytes(), Bytes(8 << 20), Bytes()}) {
    Order small = next_pod();
    small.spec.limits.memory = limit ? Bytes() : Bytes(8 << 20);
    run_to_success(small);
    Order greedy = next_pod("dd if=/dev/zero of=/dev/null bs=32M count=1");
    greedy.spec.limits.memory = limit;
    EXPECT_EQ(run(greedy).reason, limit ? "OOMKilled" : "Completed");
  }
}

TEST_P(HandingOn, AProcessLeftInOneHierarchyIsNotHandedOn) {
  const Order pod = next_pod("echo ready; " + kAwaitGo);
  start_until_ready(pod);
  const PodCgroup cgroup{cgroups("/pods/" + pod.spec.id.text)};
  const Cgroup* part = cgroup.with("cpu");
  if (part == nullptr || part->v2) GTEST_SKIP() << "no v1 cpu cgroup is writable";
  Outsider guest([] { pause(); });
  ASSERT_TRUE(write_setting(part->file("cgroup.procs"), std::to_string(guest.pid().value)));
  go(pod);
  ASSERT_TRUE(eventually([&] { return read_task(guest.pid())->dead(); }));
  guest.end(0);
  await(pod, Stage::kGone);
}

}  // namespace
}  // namespace picket::platform
