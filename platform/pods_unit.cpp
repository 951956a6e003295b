#include "platform/pods_unit.h"

#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/log.h"
#include "base/text.h"
#include "platform/linux/cgroup_tree.h"
#include "platform/linux/pidfd.h"
#include "platform/linux/systemd.h"
#include "platform/monitor/monitor.h"

namespace picket::platform {
namespace {

constexpr Duration kLookForMonitorsEvery{200};
constexpr Duration kStopExtension{10'000};

// A cgroup that holds a process cannot hand controllers down, so this one moves to a leaf.
Result<Cgroup> vacate_own_cgroup() {
  const std::string mountinfo = PICKET_TRY(read_file("/proc/self/mountinfo"));
  const std::string memberships = PICKET_TRY(read_file("/proc/self/cgroup"));
  const std::vector<Cgroup> own = locate_cgroups(mountinfo, memberships, "");
  const auto unit = std::ranges::find_if(own, &Cgroup::v2);
  if (unit == own.end())
    return fail("cgroup v2 is not mounted: boot with systemd.unified_cgroup_hierarchy=1");
  PICKET_TRY(make_directory(unit->file("holder"), 0755));
  PICKET_TRY(write_setting(unit->file("holder/cgroup.procs"), "0"));
  return *unit;
}

// Returns how many there were.
int signal_shutdown_to_monitors(const Cgroup& unit) {
  int count = 0;
  for (const Cgroup& tree : unit.children()) {
    const Cgroup monitors = tree.child("monitors");
    const std::string pids = read_file(monitors.file("cgroup.procs")).value_or("");
    for (const std::string_view line : split(pids, '\n')) {
      const Result<Task> task = read_task(Pid(parse_integer<int>(line).value_or(0)));
      if (!task || task->comm != "picket-monitor") continue;
      if (!in_cgroup(read_proc(task->process.pid, "cgroup"), monitors.path)) continue;
      send_signal(task->process, kShutdownSignal);
      send_signal(task->process, SIGCONT);
      ++count;
    }
  }
  return count;
}

// A process that will not die keeps the unit's cgroup, and systemd could not start the next holder in one
// that hands controllers down.
void take_back_controllers(const Cgroup& cgroup) {
  for (const Cgroup& child : cgroup.children()) take_back_controllers(child);
  const std::string enabled = read_file(cgroup.file("cgroup.subtree_control")).value_or("");
  for (const std::string_view name : split(trim(enabled), ' '))
    std::ignore = write_setting(cgroup.file("cgroup.subtree_control"), fmt::format("-{}", name));
}

Result<> hold_pods(const Systemd& systemd) {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigprocmask(SIG_BLOCK, &stop, nullptr);
  const Cgroup unit = PICKET_TRY(vacate_own_cgroup());
  PICKET_TRY(systemd.tell({.ready = true, .status = "holding the pods' cgroup"}));
  int signal = 0;
  sigwait(&stop, &signal);

  // Each monitor leaves by the end of its pod's grace period, however long that is.
  while (const int left = signal_shutdown_to_monitors(unit)) {
    const std::string status = fmt::format("pods yet to stop: {}", left);
    std::ignore = systemd.tell({.stopping = true, .status = status, .more_time = kStopExtension});
    std::this_thread::sleep_for(kLookForMonitorsEvery);
  }
  take_back_controllers(unit);
  return {};
}

}  // namespace

int run_pods_unit() {
  prctl(PR_SET_NAME, std::string(kPodsUnitName).c_str());
  const Result<> held = hold_pods(Systemd::take_from_environment());
  if (!held) log::error("{}", held.error().message);
  return held ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace picket::platform
