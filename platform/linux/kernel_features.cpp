#include "platform/linux/kernel_features.h"

#include <linux/sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "platform/linux/file.h"
#include "platform/linux/pidfd.h"

namespace picket::platform {
namespace {

bool has_pidfds() {
  const Fd self = open_pidfd(Pid(getpid()));
  return self && syscall(SYS_pidfd_send_signal, self.get(), 0, nullptr, 0) == 0;
}

// No descriptor is this high, so a kernel that knows the flag says so, and nothing is forked.
bool has_clone_into_cgroup() {
  clone_args arguments{.flags = CLONE_INTO_CGROUP, .cgroup = INT32_MAX};
  return syscall(SYS_clone3, &arguments, sizeof arguments) < 0 && errno == EBADF;
}

bool has_process_mrelease() { return syscall(SYS_process_mrelease, -1, 0) < 0 && errno == EBADF; }

// The topmost cgroup never has the file, so there a child must show it. Failing one, process_mrelease came a
// release later.
bool has_kill_file(const Cgroup& cgroup) {
  if (!cgroup.v2) return false;
  if (exists(cgroup.file("cgroup.type"))) return exists(cgroup.file("cgroup.kill"));
  const auto shows_it = [](const Cgroup& child) { return exists(child.file("cgroup.kill")); };
  return std::ranges::any_of(cgroup.children(), shows_it) || has_process_mrelease();
}

}  // namespace

std::vector<Feature> probe_features(const std::vector<Cgroup>& cgroups) {
  return {
      {"pidfd", has_pidfds(),
       "Without pidfds (Linux 5.3), a process is signalled by PID just after its start time is checked, and "
       "an exit that a tracer hides is noticed up to a minute late."},
      {"CLONE_INTO_CGROUP", has_clone_into_cgroup(),
       "Without clone3 and CLONE_INTO_CGROUP (Linux 5.7), a container joins its cgroup between fork and "
       "exec, which makes it slower to start."},
      {"cgroup.kill", std::ranges::any_of(cgroups, has_kill_file),
       "Without cgroup.kill (Linux 5.14 and a writable v2 cgroup), processes are killed one by one, so a pod "
       "that keeps forking takes longer to end."},
      {"process_mrelease", has_process_mrelease(),
       "Without process_mrelease (Linux 5.15), a stuck process keeps its RAM until it is gone."},
  };
}

}  // namespace picket::platform
