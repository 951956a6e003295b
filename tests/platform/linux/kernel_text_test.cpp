#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "platform/linux/cgroup_tree.h"
#include "platform/linux/host.h"
#include "platform/teardown/diagnosis.h"
#include "platform/teardown/fuse_wait.h"
#include "platform/teardown/stalled_exit.h"
#include "tests/emulator.h"
#include "tests/platform/rig.h"

namespace picket::platform {
namespace {

using testing::ElementsAre;
using testing::Field;

TEST(Proc, AProcessCannotForgeFieldsWithItsName) {
  for (const char* name :
       {"a) Z 1 1 1", ") (", "((", "))", "", " ", "\nTracerPid:\t9", "\nNStgid:\t9\t1", "\xff\x1b[2J"}) {
    const Outsider child([&] {
      prctl(PR_SET_NAME, name);
      raise(SIGSTOP);
    });
    ASSERT_TRUE(eventually([&] { return read_task(child.pid()).value().state == 'T'; }));
    const Task task = read_task(child.pid()).value();
    EXPECT_EQ(task.comm, name);
    EXPECT_EQ(task.parent, Pid(getpid()));
    EXPECT_EQ(keyed_number(read_file(proc_path(child.pid(), "status")).value(), "TracerPid:"), 0);
    EXPECT_FALSE(task.is_terminating() || is_namespace_init(read_proc(child.pid(), "status")));

    kill(child.pid().value, SIGKILL);
    // Under qemu-user it has a second thread, which may die later.
    ASSERT_TRUE(eventually([&] { return has_died(task.process, Fd()); }));
    const Task zombie = read_task(child.pid()).value();
    EXPECT_TRUE(zombie.exiting && zombie.killed);
    const Diagnosis diagnosis = diagnose({.processes = {zombie}});
    EXPECT_EQ(diagnosis.cause, Cause::kZombie);
    EXPECT_EQ(diagnosis.remedy.find_first_of("\n\x1b"), std::string::npos);
  }
}

TEST(Proc, AProcessThatIsReapedBetweenOpenAndReadHasVanished) {
  Outsider child([] { sleep(120); });
  const Task task = read_task(child.pid()).value();
  const Fd stat = open_file(proc_path(child.pid(), "stat"), O_RDONLY).value();
  child.end(SIGKILL);
  EXPECT_TRUE(vanished(read_all(stat).error()));
  EXPECT_TRUE(vanished(read_threads(task.process.pid).error()));
  EXPECT_FALSE(stalled_exit(task.process));
  EXPECT_EQ(diagnose({.processes = {task}}).cause, Cause::kUnknown);
}

TEST(Proc, AScanSurvivesProcessesAndThreadsThatComeAndGo) {
  const Outsider churn([] {
    for (int round = 0; round < 100'000; ++round) {
      std::thread([] {}).join();
      if (fork() == 0) _exit(0);
      wait(nullptr);
    }
  });
  const Process root = read_task(churn.pid()).value().process;
  for (int round = 0; round < 100; ++round) {
    const Result<ProcessListing> listing = list_pod_processes({.known = {root}});
    ASSERT_TRUE(listing) << listing.error().message;
    ASSERT_TRUE(read_threads(root.pid));
    ASSERT_EQ(diagnose(*listing).processes.size(), listing->processes.size());
    ASSERT_FALSE(stalled_exit(root));
  }
}

TEST(Proc, NamespacesAndSystemCallsAreRead) {
  EXPECT_TRUE(is_namespace_init("Name:\ta\nNStgid:\t70\t9\t1\n"));
  for (const char* status : {"NStgid:\t1\n", "NStgid:\t70\t11\n", "NStgid:\t70\t1\t2\n", ""})
    EXPECT_FALSE(is_namespace_init(status)) << status;
  EXPECT_THAT(parse_system_call("231 0x1f 0x0\n").value(), testing::FieldsAre(231, 31));
  for (const char* call : {"running\n", "-1 0x0 0x0\n", "0 0x", ""})
    EXPECT_FALSE(parse_system_call(call)) << call;
}

TEST(Fuse, MountsAreToldByTypeAndNotByName) {
  EXPECT_THAT(parse_fuse_mounts("72 52 0:44 / /mnt/a\\040b rw shared:5 - fuse.sshfs host: rw\n"
                                "73 52 8:1 / /win rw - fuseblk /dev/sda1 rw\n"
                                "74 52 0:45 / /sys/fs/fuse/connections rw - fusectl fusectl rw\n"
                                "75 52 0:46 / /-\\040fuse\\040x rw - tmpfs fuse rw\n76 52 0:47 / /cut"),
              ElementsAre(FuseMount{MountId(72), FuseConnection(44), "/mnt/a\\040b"},
                          FuseMount{MountId(73), FuseConnection(8388609), "/win"}));
}

TEST(Proc, AStatFileCutShortIsAFault) {
  const std::string whole = read_file("/proc/self/stat").value();
  for (std::size_t size = 0; size <= whole.rfind(' '); ++size)
    EXPECT_FALSE(parse_stat(whole.substr(0, size))) << size;
}

TEST(Proc, AReusedPidGetsNoSignal) {
  Outsider child([] { sleep(120); });
  const Process process = read_task(child.pid()).value().process;
  send_signal({process.pid, process.started.next()}, SIGKILL);
  send_signal(process, SIGTERM);
  EXPECT_EQ(WTERMSIG(child.end(0)), SIGTERM);
  EXPECT_TRUE(vanished(read_task(process.pid).error()));
}

TEST(Proc, MembershipIsByWholeNames) {
  for (const char* text :
       {"0::/a/p\n", "0::/a/p (deleted)\n", "8:pids:/\n0::/a/p/sub\n", "4:cpu,cpuacct:/a/p\n"}) {
    EXPECT_TRUE(in_cgroup(text, "/a/p")) << text;
  }
  for (const char* text : {"0::/a/p2\n", "0::/b/a/p\n", "0::/a\n", "0::/x:/a/p\n", ""}) {
    EXPECT_FALSE(in_cgroup(text, "/a/p")) << text;
  }
  EXPECT_EQ(keyed_number("oom_kill_disable 0\noom_kill 2\n", "oom_kill"), 2);
}

auto at(const char* directory) { return Field(&Cgroup::directory, directory); }

TEST(Cgroups, TheParentIsFoundInEachHierarchy) {
  const char* hybrid =
      "36 27 0:32 / /sys/fs/cgroup rw - tmpfs tmpfs rw,mode=755\n"
      "37 36 0:33 / /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
      "39 36 0:35 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
      "40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
      "46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";
  const char* own = "4:memory:/m:1\n3:cpuset:/s\n1:cpu,cpuacct:/\n0::/u\n";
  EXPECT_THAT(locate_cgroups(hybrid, own, ""),
              ElementsAre(at("/sys/fs/cgroup/cpu,cpuacct"), at("/sys/fs/cgroup/memory/m:1"),
                          at("/sys/fs/cgroup/unified/u")));
  for (const char* parent : {"x/y", "/x//y/", "/sys/fs/cgroup/x/y", "/sys/fs/cgroup/memory/x/y"}) {
    EXPECT_THAT(locate_cgroups(hybrid, own, parent),
                ElementsAre(at("/sys/fs/cgroup/cpu,cpuacct/x/y"), at("/sys/fs/cgroup/memory/x/y"),
                            at("/sys/fs/cgroup/unified/x/y")));
  }
  const char* container = "30 20 0:26 /docker/1 /sys/fs/cgroup rw - cgroup2 cgroup2 rw,nsdelegate\n";
  EXPECT_THAT(locate_cgroups(container, "0::/docker/1/a\n", ""), ElementsAre(at("/sys/fs/cgroup/a")));
  EXPECT_THAT(locate_cgroups(container, "", "/sys/fs/cgroup/b"),
              ElementsAre(Field(&Cgroup::path, "/docker/1/b")));
}

TEST(Cgroups, LimitsAreSpelledForV2) {
  const Cgroup v2{.v2 = true, .controllers = {"cpu", "memory", "pids"}};
  EXPECT_THAT(settings_for(v2, {MilliCpus(2000), MilliCpus(1), Bytes(300)}),
              ElementsAre(Setting{"cpu.weight", "200"}, Setting{"cpu.max", "1000 100000"},
                          Setting{"memory.max", "6291456"}, Setting{"memory.swap.max", "0", ENOENT},
                          Setting{"pids.max", "16384"}));
  EXPECT_EQ(settings_for(v2, {MilliCpus(INT64_MAX), MilliCpus(INT64_MAX)})[0].value, "10000");
}

TEST(Host, AgreesWithProc) {
  if (kEmulated && sizeof(long) == 4)
    GTEST_SKIP() << "qemu-user cuts sysinfo's amounts to 32 bits, where a kernel would raise their unit";
  const Host host = read_host("/tmp").value();
  EXPECT_EQ(host.name + "\n", read_file("/proc/sys/kernel/hostname").value());
  EXPECT_EQ(host.boot.text.size(), 36);
  EXPECT_GE(host.cpu.value, 1000);
  EXPECT_EQ(host.memory.value / 1024,
            std::stoll(read_file("/proc/meminfo").value().substr(sizeof "MemTotal")));
  EXPECT_FALSE(read_host("/no/such/directory"));
  EXPECT_NE(random_bytes(16), random_bytes(16));
}

}  // namespace
}  // namespace picket::platform
