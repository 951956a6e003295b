#include "platform/teardown/stalled_exit.h"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>

namespace picket::platform {
namespace {

// A tracer can stop a thread inside exit_group, before any flag is set.
std::optional<int> status_at_exit_stop(const Task& thread) {
  if (thread.state != 't') return std::nullopt;
  const std::optional<SystemCall> call = parse_system_call(read_proc(thread.process.pid, "syscall"));
  if (!call || call->number != SYS_exit_group) return std::nullopt;
  return W_EXITCODE(static_cast<int>(call->first_argument & 0xff), 0);
}

// Older kernels show the first thread's own status, which is a tracer's code or zero until that thread exits.
// Zero is also what a reader sees who may not follow the namespace link.
std::optional<int> status_of_terminating(const Task& process, std::string_view status) {
  const bool signalled = process.wait_status > 0 && process.wait_status <= 0xff;
  if (signalled) return process.wait_status;
  const bool signal_pending = keyed_number(status, "ShdPnd:") != 0;
  if (process.state == 't' || (process.wait_status == 0 && signal_pending) ||
      read_link(proc_path(process.process.pid, "ns/pid")).empty()) {
    return std::nullopt;
  }
  return process.wait_status;
}

}  // namespace

std::optional<StalledExit> stalled_exit(Process main) {
  const Pid pid = main.pid;
  const auto on_its_way = [](const Task& thread) {
    return thread.is_terminating() || status_at_exit_stop(thread);
  };
  if (const Result<Task> first = read_task(pid); !first || first->process != main || !on_its_way(*first))
    return std::nullopt;
  const std::vector<Task> threads = read_threads(pid).value_or(std::vector<Task>());
  const auto stalled = [&](const Task& thread) { return thread.state != 'R' && on_its_way(thread); };
  // A lone zombie has finished its exit. One thread that a tracer has not collected keeps the rest from that.
  const bool finished = threads.size() <= 1 && std::ranges::all_of(threads, &Task::dead);
  if (finished || !std::ranges::all_of(threads, stalled)) return std::nullopt;

  // Read again, since an exec in another thread also dooms the first, and then takes its place.
  const Result<Task> process = read_task(pid);
  const std::string status = read_proc(pid, "status");
  if (!process || !on_its_way(*process) || keyed_number(status, "CoreDumping:") == 1) return std::nullopt;
  for (const Task& thread : threads) {
    if (const std::optional<int> asked = status_at_exit_stop(thread)) return StalledExit{asked};
  }
  return StalledExit{status_of_terminating(*process, status)};
}

}  // namespace picket::platform
