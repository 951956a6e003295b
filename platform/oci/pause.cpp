#include "platform/oci/pause.h"

#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "platform/linux/packet_socket.h"
#include "platform/linux/proc.h"

namespace picket::platform::oci {
namespace {

constexpr uid_t kPauseUser = 65535;

// A container that may trace its neighbours must find no way to the node through this process.
bool isolate_from_node() {
  constexpr unsigned long kInert = MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC;
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(standard);
  return unshare(CLONE_NEWNS | CLONE_NEWIPC) == 0 &&
         mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         mount("picket", "/proc", "tmpfs", kInert, nullptr) == 0 && chdir("/proc") == 0 &&
         syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 && chdir("/") == 0 &&
         setgroups(0, nullptr) == 0 && setgid(kPauseUser) == 0 && setuid(kPauseUser) == 0 &&
         prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0;
}

[[noreturn]] void become_pause(const PodCgroup& cgroup, Fd ready) {
  prctl(PR_SET_NAME, "pause");
  close_all_but({ready.get()});
  for (const Cgroup& part : cgroup.parts) {
    if (!write_setting(part.file("cgroup.procs"), "0")) _exit(EXIT_FAILURE);
  }
  if (!isolate_from_node() || !send_packet(std::exchange(ready, {}), "+")) _exit(EXIT_FAILURE);
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  sigaddset(&awaited, SIGTERM);
  while (sigwaitinfo(&awaited, nullptr) != SIGTERM) {
    while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
  }
  _exit(EXIT_SUCCESS);
}

}  // namespace

Result<Pid> find_or_start_pause(const PodCgroup& pod) {
  const PodCgroup cgroup = PICKET_TRY(pod.make_child("pause"));
  for (const Pid pid : PICKET_TRY(cgroup.processes())) {
    if (const Result<Task> task = read_task(pid); task && !task->is_terminating()) return pid;
  }
  auto [ours, theirs] = PICKET_TRY(open_packet_pair(/*flags=*/0));
  // With no stack given, this is fork. Every other argument is zero, so their order does not matter.
  const long pid = syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
  if (pid < 0) return fail(Error::from_errno("cannot make the pod's PID namespace"));
  if (pid == 0) become_pause(cgroup, std::move(theirs));
  theirs = {};
  if (!receive_packet(ours)) return fail("cannot start the init of the pod's PID namespace");
  return Pid(static_cast<std::int32_t>(pid));
}

}  // namespace picket::platform::oci
