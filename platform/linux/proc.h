#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "platform/linux/file.h"
#include "platform/spec/pod.h"

// Reads /proc. None of these reads cmdline, environ or smaps, which wait on a lock that a blocked process may
// hold.
namespace picket::platform {

using StartTicks = Number<struct StartTicksTag>;

// Identifies one process within one boot. A PID alone may have been reused.
struct Process {
  Pid pid;
  StartTicks started;

  auto operator<=>(const Process&) const = default;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.pid);
    visit.internal(2, self.started);
  }
};

// A process or a thread, from its stat file.
struct Task {
  Process process;
  std::string comm;
  char state = '?';
  Pid parent;
  Pid session;
  std::int64_t threads = 0;
  int wait_status = 0;   // A zombie's status. Zero if the reader may not trace the process.
  bool exiting = false;  // PF_EXITING. For a process, this describes its first thread.
  bool at_exit = false;  // Set before a tracer's stop at exit, which `exiting` is not. Since Linux 5.16.
  bool killed = false;   // SIGKILL is pending, or it has taken a fatal signal.
  bool kernel_thread = false;
  Bytes resident;  // The whole process's. Zero in a thread that has released its memory map.

  [[nodiscard]] bool dead() const { return state == 'Z' || state == 'X'; }
  // The task will run no more user code, so it should soon be gone.
  [[nodiscard]] bool is_terminating() const { return exiting || at_exit || killed; }
};

struct SystemCall {
  long number = 0;
  std::uint64_t first_argument = 0;
};

Result<Task> parse_stat(std::string_view text);
// The number on the line that starts with `key`, as in "TracerPid:\t7", "oom_kill 2" or "VmSwap: 8 kB".
std::optional<std::int64_t> keyed_number(std::string_view text, std::string_view key);
// Whether the text of /proc/PID/status shows the init of a PID namespace beneath the reader's.
bool is_namespace_init(std::string_view status);
// From the text of /proc/PID/syscall. Nothing if the thread is running, or is in no system call.
std::optional<SystemCall> parse_system_call(std::string_view text);
// Whether the text of /proc/PID/cgroup puts the process at or under `path` in any hierarchy.
bool in_cgroup(std::string_view memberships, std::string_view path);

std::string proc_path(Pid pid, std::string_view file);
// Empty if it cannot be read, which suits a diagnosis but proves nothing.
std::string read_proc(Pid pid, std::string_view file);
Result<Task> read_task(Pid pid);
// These skip a task that vanishes while they read, and fail on any other fault: unreadable never means gone.
Result<std::vector<Task>> read_processes();
Result<std::vector<Task>> read_threads(Pid pid);
bool vanished(const Error& error);
// Includes zombies. Empty on a kernel without CONFIG_PROC_CHILDREN, which lists_children() detects.
std::vector<Pid> read_children(Pid parent);
bool lists_children();

}  // namespace picket::platform
