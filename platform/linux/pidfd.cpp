#include "platform/linux/pidfd.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace picket::platform {
namespace {

// The kernel's pidfd_info, which Debian 12's headers lack.
struct PidfdInfo {
  std::uint64_t mask = 0;
  std::array<std::uint32_t, 13> identity{};
  std::int32_t wait_status = 0;
};

constexpr std::uint64_t kInfoExit = 1U << 3U;

bool still_is(Process process) {
  const Result<Task> task = read_task(process.pid);
  return task && task->process == process;
}

}  // namespace

Fd open_pidfd(Pid pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid.value, 0))); }

Fd open_pidfd(Process process) {
  // Opened first: if the start time still matches afterwards, the descriptor is of the right process.
  Fd pidfd = open_pidfd(process.pid);
  return pidfd && still_is(process) ? std::move(pidfd) : Fd();
}

void send_signal(Process process, int signal) {
  const Fd pidfd = open_pidfd(process.pid);
  if (!still_is(process)) return;
  if (pidfd && (syscall(SYS_pidfd_send_signal, pidfd.get(), signal, nullptr, 0) == 0 || errno == ESRCH))
    return;
  // To go astray, the kernel would have to come round to this PID again since the check above.
  kill(process.pid.value, signal);
}

bool has_died(Process process, const Fd& pidfd) {
  if (pollfd death{pidfd.get(), POLLIN}; pidfd) return poll(&death, 1, 0) > 0;
  const Result<Task> task = read_task(process.pid);
  if (!task) return vanished(task.error());
  return task->process != process || (task->dead() && task->threads == 1);
}

std::optional<int> peek_wait_status(Process process, const Fd& pidfd) {
  const Result<Task> task = read_task(process.pid);
  // The same permission guards this link and the status, which would read as a success without it.
  if (task && task->process == process && exists(proc_path(process.pid, "ns/pid"))) return task->wait_status;
  PidfdInfo info{.mask = kInfoExit};
  if (ioctl(pidfd.get(), _IOWR(0xFF, 11, PidfdInfo), &info) < 0 || (info.mask & kInfoExit) == 0)
    return std::nullopt;
  return info.wait_status;
}

}  // namespace picket::platform
