#include "platform/teardown/process_listing.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <functional>
#include <set>
#include <unordered_map>

#include "platform/linux/freezer.h"
#include "platform/linux/pidfd.h"

namespace picket::platform {
namespace {

bool in_any_part(const PodCgroup& cgroup, std::string_view memberships) {
  return std::ranges::any_of(cgroup.parts, [&](const Cgroup& part) {
    return memberships.find(part.path) != memberships.npos && in_cgroup(memberships, part.path);
  });
}

void add_descendants(std::set<Pid>& pids, const ProcessSelector& selector,
                     const std::function<std::vector<Pid>(Pid)>& children_of) {
  std::set<Pid> visited;
  std::vector<Pid> waiting = {selector.monitor.pid};
  for (const Process process : selector.known) waiting.push_back(process.pid);
  while (!waiting.empty()) {
    const Pid pid = waiting.back();
    waiting.pop_back();
    if (pid && visited.insert(pid).second) std::ranges::copy(children_of(pid), std::back_inserter(waiting));
  }
  pids.merge(visited);
}

Result<> add_from_scan(std::set<Pid>& pids, const ProcessSelector& selector) {
  const std::shared_ptr<const ProcessTable> table =
      PICKET_TRY(ProcessTable::read_since(selector.scan_since.value_or(ProcessTable::Clock::now())));
  for (const ProcessTable::Row& row : table->rows) {
    if (in_any_part(selector.cgroup, row.memberships)) pids.insert(row.pid);
  }
  add_descendants(pids, selector, [&](Pid parent) {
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

// A PID may have been reused since it was listed, so each is checked against the selector.
Result<ProcessListing> listing_among(const std::set<Pid>& pids, const ProcessSelector& selector) {
  const std::vector<Task> all = PICKET_TRY(read_each(pids));
  std::vector<const Task*> found;
  std::unordered_multimap<Pid, const Task*> others;  // Those not found yet, by parent.
  for (const Task& task : all) {
    if (task.process == selector.monitor || std::ranges::count(selector.known, task.process) > 0) {
      found.push_back(&task);
    } else {
      others.emplace(task.parent, &task);
    }
  }

  ProcessListing listing{.memory = selector.cgroup.memory()};
  while (!found.empty()) {
    const Task& task = *found.back();
    found.pop_back();
    while (auto child = others.extract(task.process.pid)) found.push_back(child.mapped());
    if (task.process == selector.monitor) continue;
    listing.processes.push_back(task);
    listing.descendants.push_back(task.process);
  }
  for (const auto& [parent, task] : others) {
    if (std::ranges::count(selector.seen, task->process) > 0 ||
        in_any_part(selector.cgroup, read_proc(task->process.pid, "cgroup")))
      listing.processes.push_back(*task);
  }
  for (const Task& task : listing.processes) listing.tasks += task.threads;
  std::ranges::sort(listing.processes, {}, &Task::process);
  return listing;
}

// For a CPU, or for one of the kernel's node-wide locks and grace periods that every exit passes.
bool thread_waits_on_busy_node(const Task& thread) {
  constexpr std::array kQueues = {"cgroup_",     "percpu_rwsem",     "synchronize_",          "__wait_rcu_gp",
                                  "rcu_barrier", "namespace_unlock", "drop_collected_mounts", "put_mnt_ns"};
  if (thread.state != 'D') return thread.state == 'R';
  const std::string wchan = read_proc(thread.process.pid, "wchan");
  return std::ranges::any_of(kQueues, [&](const char* each) { return wchan.starts_with(each); });
}

bool process_waits_on_busy_node(const Task& process) {
  if (process.threads <= 1) return thread_waits_on_busy_node(process);
  return std::ranges::any_of(read_threads(process.process.pid).value_or(std::vector<Task>()),
                             thread_waits_on_busy_node);
}

}  // namespace

Result<ProcessListing> list_pod_processes(const ProcessSelector& selector) {
  std::set<Pid> pids = PICKET_TRY(selector.cgroup.processes());
  for (const Process process : selector.seen) pids.insert(process.pid);
  add_descendants(pids, selector, read_children);
  ProcessListing listing = PICKET_TRY(listing_among(pids, selector));

  std::optional<std::int64_t> counted = selector.cgroup.tasks();
  const bool has_unlisted = !counted || *counted > listing.tasks;
  const bool needs_scan = selector.scan_since ? has_unlisted || !lists_children()
                                              : selector.cgroup.parts.empty() && !lists_children();
  if (needs_scan) {
    PICKET_TRY(add_from_scan(pids, selector));
    listing = PICKET_TRY(listing_among(pids, selector));
    counted = selector.cgroup.tasks();
  }
  listing.tasks = std::max(listing.tasks, counted.value_or(0));
  return listing;
}

Result<ProcessListing> signal_all(const ProcessSelector& selector, int signal) {
  if (signal == SIGKILL) selector.cgroup.kill();
  thaw(selector.cgroup);
  ProcessListing listing = PICKET_TRY(list_pod_processes(selector));
  // Zombies too: one may be the leader of live threads.
  for (const Task& task : listing.processes) {
    send_signal(task.process, signal);
    move_out_of_freezer(selector.cgroup, task);
  }
  return listing;
}

void note_busy_node_wait(ProcessListing& listing, Process monitor) {
  const auto is_reapable = [&](const Task& task) {
    return task.dead() && task.threads <= 1 && task.parent == monitor.pid &&
           keyed_number(read_proc(task.process.pid, "status"), "TracerPid:").value_or(0) == 0;
  };
  // A monitor sleeps in state D while it waits for a cgroup, or for a busy disk to take its record.
  const auto monitor_is_busy = [&] {
    const Result<Task> task = read_task(monitor.pid);
    return task && task->process == monitor && (task->state == 'R' || task->state == 'D');
  };
  listing.waits_on_busy_node = std::ranges::any_of(listing.processes, process_waits_on_busy_node) ||
                               (std::ranges::all_of(listing.processes, is_reapable) && monitor_is_busy());
}

}  // namespace picket::platform
