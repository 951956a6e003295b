#include "platform/census.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <functional>
#include <set>
#include <unordered_map>

#include "platform/freezer.h"
#include "platform/pidfd.h"

namespace picket::platform {
namespace {

bool in_any_part(const PodCgroup& cgroup, std::string_view memberships) {
  return std::ranges::any_of(cgroup.parts, [&](const Cgroup& part) {
    return memberships.find(part.path) != memberships.npos && in_cgroup(memberships, part.path);
  });
}

void add_descendants(std::set<Pid>& pids, const Footprint& footprint,
                     const std::function<std::vector<Pid>(Pid)>& children_of) {
  std::set<Pid> visited;
  std::vector<Pid> waiting = {footprint.monitor.pid};
  for (const Process process : footprint.known) waiting.push_back(process.pid);
  while (!waiting.empty()) {
    const Pid pid = waiting.back();
    waiting.pop_back();
    if (pid && visited.insert(pid).second) std::ranges::copy(children_of(pid), std::back_inserter(waiting));
  }
  pids.merge(visited);
}

Result<> add_from_scan(std::set<Pid>& pids, const Footprint& footprint) {
  const std::shared_ptr<const ProcessTable> table =
      PICKET_TRY(ProcessTable::read_since(footprint.scan_since.value_or(ProcessTable::Clock::now())));
  for (const ProcessTable::Row& row : table->rows) {
    if (in_any_part(footprint.cgroup, row.memberships)) pids.insert(row.pid);
  }
  add_descendants(pids, footprint, [&](Pid parent) {
    std::vector<Pid> children;
    for (const ProcessTable::Row& row : table->rows) {
      if (row.parent == parent) children.push_back(row.pid);
    }
    return children;
  });
  return {};
}

Result<std::vector<Task>> read_each(const std::set<Pid>& pids) {
  std::vector<Task> tasks;
  for (const Pid pid : pids) {
    Result<Task> task = read_task(pid);
    if (task) {
      tasks.push_back(std::move(*task));
    } else if (!vanished(task.error()) && task.error().code != EPERM) {  // hidepid: another user's.
      return fail(task.error());
    }
  }
  return tasks;
}

// A PID may have passed to a stranger since it was listed, so each is checked against the footprint.
Result<Census> census_among(const std::set<Pid>& pids, const Footprint& footprint) {
  const std::vector<Task> all = PICKET_TRY(read_each(pids));
  std::vector<const Task*> found;
  std::unordered_multimap<Pid, const Task*> others;  // Those not found yet, by parent.
  for (const Task& task : all) {
    if (task.process == footprint.monitor || std::ranges::count(footprint.known, task.process) > 0) {
      found.push_back(&task);
    } else {
      others.emplace(task.parent, &task);
    }
  }

  Census census{.memory = footprint.cgroup.memory()};
  while (!found.empty()) {
    const Task& task = *found.back();
    found.pop_back();
    while (auto child = others.extract(task.process.pid)) found.push_back(child.mapped());
    if (task.process == footprint.monitor) continue;
    census.processes.push_back(task);
    census.descendants.push_back(task.process);
  }
  for (const auto& [parent, task] : others) {
    if (std::ranges::count(footprint.seen, task->process) > 0 ||
        in_any_part(footprint.cgroup, read_proc(task->process.pid, "cgroup")))
      census.processes.push_back(*task);
  }
  for (const Task& task : census.processes) census.tasks += task.threads;
  std::ranges::sort(census.processes, {}, &Task::process);
  return census;
}

// For a CPU, or for one of the kernel's node-wide locks and grace periods that every exit passes.
bool thread_waits_its_turn(const Task& thread) {
  constexpr std::array kQueues = {"cgroup_",     "percpu_rwsem",     "synchronize_",          "__wait_rcu_gp",
                                  "rcu_barrier", "namespace_unlock", "drop_collected_mounts", "put_mnt_ns"};
  if (thread.state != 'D') return thread.state == 'R';
  const std::string wchan = read_proc(thread.process.pid, "wchan");
  return std::ranges::any_of(kQueues, [&](const char* each) { return wchan.starts_with(each); });
}

bool process_waits_its_turn(const Task& process) {
  if (process.threads <= 1) return thread_waits_its_turn(process);
  return std::ranges::any_of(read_threads(process.process.pid).value_or(std::vector<Task>()),
                             thread_waits_its_turn);
}

}  // namespace

Result<Census> take_census(const Footprint& footprint) {
  std::set<Pid> pids = PICKET_TRY(footprint.cgroup.processes());
  for (const Process process : footprint.seen) pids.insert(process.pid);
  add_descendants(pids, footprint, read_children);
  Census census = PICKET_TRY(census_among(pids, footprint));

  std::optional<std::int64_t> counted = footprint.cgroup.tasks();
  const bool has_unlisted = !counted || *counted > census.tasks;
  const bool needs_scan = footprint.scan_since ? has_unlisted || !lists_children()
                                               : footprint.cgroup.parts.empty() && !lists_children();
  if (needs_scan) {
    PICKET_TRY(add_from_scan(pids, footprint));
    census = PICKET_TRY(census_among(pids, footprint));
    counted = footprint.cgroup.tasks();
  }
  census.tasks = std::max(census.tasks, counted.value_or(0));
  return census;
}

Result<Census> signal_all(const Footprint& footprint, int signal) {
  if (signal == SIGKILL) footprint.cgroup.kill();
  thaw(footprint.cgroup);
  Census census = PICKET_TRY(take_census(footprint));
  // Zombies too: one may be the leader of live threads.
  for (const Task& task : census.processes) {
    send_signal(task.process, signal);
    fetch_from_freezer(footprint.cgroup, task);
  }
  return census;
}

void note_turn_wait(Census& census, Process monitor) {
  const auto is_reapable = [&](const Task& task) {
    return task.dead() && task.threads <= 1 && task.parent == monitor.pid &&
           keyed_number(read_proc(task.process.pid, "status"), "TracerPid:").value_or(0) == 0;
  };
  // A monitor sleeps in state D while it waits for a cgroup, or for a busy disk to take its record.
  const auto monitor_is_busy = [&] {
    const Result<Task> task = read_task(monitor.pid);
    return task && task->process == monitor && (task->state == 'R' || task->state == 'D');
  };
  census.waits_its_turn = std::ranges::any_of(census.processes, process_waits_its_turn) ||
                          (std::ranges::all_of(census.processes, is_reapable) && monitor_is_busy());
}

}  // namespace picket::platform
