#include "platform/linux/proc.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"

namespace picket::platform {
namespace {

// The kernel's PF_EXITING, PF_POSTCOREDUMP, PF_SIGNALED and PF_KTHREAD.
constexpr std::uint32_t kExitingFlag = 0x4;
constexpr std::uint32_t kAtExitFlag = 0x8;
constexpr std::uint32_t kSignalledFlag = 0x400;
constexpr std::uint32_t kKernelThreadFlag = 0x200000;

Result<Task> read_stat(const std::string& directory) {
  // qemu-user makes up the reader's own file, but leaves that of its first thread to the kernel.
  const pid_t self = getpid();
  const bool own = directory == fmt::format("/proc/{}", self);
  return read_file(own ? fmt::format("{}/task/{}/stat", directory, self) : directory + "/stat")
      .and_then(parse_stat);
}

Result<std::vector<Task>> read_tasks_in(const std::string& directory) {
  const std::vector<std::string> names = PICKET_TRY(list_subdirectories(directory));
  std::vector<Task> tasks;
  for (const std::string& name : names) {
    if (!parse_integer<std::int32_t>(name)) continue;
    Result<Task> task = read_stat(fmt::format("{}/{}", directory, name));
    if (task) {
      tasks.push_back(std::move(*task));
    } else if (!vanished(task.error()) && task.error().code != EPERM) {  // hidepid: another user's.
      return fail(task.error());
    }
  }
  return tasks;
}

}  // namespace

Result<Task> parse_stat(std::string_view text) {
  // A task picks its own name, as in "71 (a) Z 1) S 9 ...", so only the last ')' can be trusted.
  const std::size_t open = text.find(" (");
  const std::size_t close = text.rfind(") ");
  if (open == text.npos || close == text.npos || close < open) return fail("a stat file has no task name");
  const std::vector<std::string_view> rest = split(trim(text.substr(close + 2)), ' ');
  // Numbered as in proc(5).
  const auto field = [&](std::size_t number) { return number - 3 < rest.size() ? rest[number - 3] : ""; };

  const auto pid = parse_integer<std::int32_t>(text.substr(0, open));
  const auto parent = parse_integer<std::int32_t>(field(4));
  const auto session = parse_integer<std::int32_t>(field(6));
  const auto threads = parse_integer<std::int64_t>(field(20));
  const auto started = parse_integer<std::uint64_t>(field(22));
  const auto wait_status = parse_integer<int>(field(52));
  const auto flags = parse_integer<std::uint32_t>(field(9));
  const auto pages = parse_integer<std::int64_t>(field(24));
  const auto pending = parse_integer<std::uint64_t>(field(31));
  if (!pid || field(3).size() != 1 || !parent || !session || !threads || !started || !wait_status || !flags ||
      !pages || !pending) {
    return fail("a stat file lacks a field");
  }
  return Task{
      .process = {Pid(*pid), StartTicks(*started)},
      .comm = std::string(text.substr(open + 2, close - open - 2)),
      .state = field(3).front(),
      .parent = Pid(*parent),
      .session = Pid(*session),
      .threads = *threads,
      .wait_status = *wait_status,
      .exiting = (*flags & kExitingFlag) != 0,
      .at_exit = (*flags & kAtExitFlag) != 0,
      .killed = (*flags & kSignalledFlag) != 0 || (*pending & (1U << (SIGKILL - 1))) != 0,
      .kernel_thread = (*flags & kKernelThreadFlag) != 0,
      .resident = Bytes(std::clamp<std::int64_t>(*pages, 0, INT64_MAX / getpagesize()) * getpagesize())};
}

std::optional<std::int64_t> keyed_number(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(key) && line.find_first_of(" \t") == key.size()) {
      const std::string_view rest = trim(line.substr(key.size()));
      return parse_integer<std::int64_t>(rest.ends_with(" kB") ? rest.substr(0, rest.size() - 3) : rest);
    }
  }
  return std::nullopt;
}

bool is_namespace_init(std::string_view status) {
  // "NStgid:\t4711\t1" has its PID in each namespace, the innermost last.
  return std::ranges::any_of(split(status, '\n'), [](std::string_view line) {
    return line.starts_with("NStgid:") && line.ends_with("\t1") && std::ranges::count(line, '\t') > 1;
  });
}

// "0 0x3 0x7f5a7bffeddf 0x1 ...", "-1 0x0 0x0" or "running".
std::optional<SystemCall> parse_system_call(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  if (words.size() < 2 || !words[1].starts_with("0x")) return std::nullopt;
  const auto number = parse_integer<long>(words[0]);
  const auto argument = parse_integer<std::uint64_t>(words[1].substr(2), 16);
  if (!number || *number < 0 || !argument) return std::nullopt;
  return SystemCall{*number, *argument};
}

bool in_cgroup(std::string_view memberships, std::string_view path) {
  return std::ranges::any_of(split(memberships, '\n'), [&](std::string_view line) {
    // "4:memory:/a/b", or "0::/a/b (deleted)" for a zombie whose cgroup was removed.
    line.remove_prefix(std::min(line.find('/'), line.size()));
    if (!line.starts_with(path)) return false;
    line.remove_prefix(path.size());
    return line.empty() || line.starts_with('/') || line == " (deleted)";
  });
}

std::string proc_path(Pid pid, std::string_view file) { return fmt::format("/proc/{}/{}", pid, file); }

std::string read_proc(Pid pid, std::string_view file) { return read_file(proc_path(pid, file)).value_or(""); }

Result<Task> read_task(Pid pid) { return read_stat(fmt::format("/proc/{}", pid)); }

Result<std::vector<Task>> read_processes() { return read_tasks_in("/proc"); }

Result<std::vector<Task>> read_threads(Pid pid) { return read_tasks_in(proc_path(pid, "task")); }

std::vector<Pid> read_children(Pid parent) {
  std::vector<Pid> children;
  const std::string threads = proc_path(parent, "task");
  for (const std::string& thread : list_subdirectories(threads).value_or(std::vector<std::string>())) {
    const std::string list = read_file(fmt::format("{}/{}/children", threads, thread)).value_or("");
    for (const std::string_view word : split(list, ' ')) {
      if (const auto pid = parse_integer<std::int32_t>(word)) children.emplace_back(*pid);
    }
  }
  return children;
}

bool lists_children() { return exists(fmt::format("/proc/{0}/task/{0}/children", getpid())); }

bool vanished(const Error& error) { return error.code == ENOENT || error.code == ESRCH; }

}  // namespace picket::platform
