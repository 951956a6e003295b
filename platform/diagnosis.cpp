#include "platform/diagnosis.h"

#include <algorithm>

#include "base/text.h"

namespace picket::platform {
namespace {

constexpr std::size_t kMaxNamed = 16;

struct Finding {
  Cause cause = Cause::kUnknown;
  StuckProcess process;
  bool live = true;
};

Pid status_pid(Pid task, std::string_view key) {
  const std::string status = read_file(proc_path(task, "status")).value_or("");
  return Pid(static_cast<std::int32_t>(keyed_number(status, key).value_or(0)));
}

Holder holder(Pid pid) {
  const Result<Task> task = read_task(pid);
  return {pid, task ? task->comm : ""};
}

StuckProcess describe(const Task& process, const Task& thread) {
  const std::string wchan = read_file(proc_path(thread.process.pid, "wchan")).value_or("");
  return {process.process.pid, process.comm, thread.state, wchan == "0" ? "" : wchan};
}

// State Z is only the leader's: each thread has its own state, and its own tracer.
Finding examine(const Task& process) {
  const std::vector<Task> threads = read_threads(process.process.pid).value_or(std::vector{process});
  const auto alive = std::ranges::find_if_not(threads, &Task::dead);
  const bool live = alive != threads.end();
  for (const Task& thread : threads) {
    if (thread.state == 'D') return {Cause::kBlocked, describe(process, thread)};
  }
  for (const Task& thread : threads) {
    const Pid tracer = status_pid(thread.process.pid, "TracerPid:");
    if (!tracer || (!thread.dead() && thread.state != 't')) continue;
    Finding finding{Cause::kTraced, describe(process, thread), live};
    finding.process.held_by = holder(status_pid(tracer, "Tgid:"));
    return finding;
  }
  if (live) return {Cause::kUnknown, describe(process, *alive)};
  Finding finding{Cause::kZombie, describe(process, process), false};
  finding.process.held_by = holder(process.parent);
  return finding;
}

// Root causes first: a zombie may only be waiting for a parent that is itself stuck.
int rank(const Finding& finding) {
  if (finding.cause == Cause::kZombie) return 2;
  return finding.cause == Cause::kUnknown ? 1 : 0;
}

std::string remedy(const Finding& finding) {
  const StuckProcess& process = finding.process;
  const std::string who = fmt::format("{} (pid {})", printable(process.comm), process.pid);
  const Holder holder = process.held_by.value_or(Holder{});
  const std::string by = fmt::format("{} (pid {})", printable(holder.comm), holder.pid);
  const std::string where = process.wchan.empty() ? "" : " in " + process.wchan;
  switch (finding.cause) {
    case Cause::kTraced:
      return fmt::format("{} is held by its tracer, {}. Detach or end the tracer.", who, by);
    case Cause::kZombie:
      return fmt::format("{} is dead, but its parent, {}, has not reaped it. Resume or end the parent.", who,
                         by);
    case Cause::kBlocked:
      return fmt::format(
          "{} is blocked in the kernel{}. Restore the device or filesystem, or reboot the node.", who, where);
    default:
      return fmt::format(
          "{} is still in state {}{} after SIGKILL. Read /proc/{}/task/*/stack and the kernel log.", who,
          process.state, where, process.pid);
  }
}

}  // namespace

Diagnosis diagnose(const Census& census) {
  if (census.processes.empty()) {
    return {.remedy = fmt::format("The pod's cgroup counts {} tasks that /proc does not show. Look for "
                                  "zombies whose parent is outside the pod.",
                                  census.tasks)};
  }
  std::vector<Finding> findings;
  findings.reserve(census.processes.size());
  for (const Task& process : census.processes) findings.push_back(examine(process));
  std::ranges::stable_sort(findings, {}, rank);

  Diagnosis diagnosis{.cause = findings.front().cause,
                      .remedy = remedy(findings.front()),
                      .live_threads = std::ranges::any_of(findings, &Finding::live)};
  findings.resize(std::min(findings.size(), kMaxNamed));
  for (Finding& finding : findings) diagnosis.processes.push_back(std::move(finding.process));
  return diagnosis;
}

}  // namespace picket::platform
