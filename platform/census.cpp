#include "platform/census.h"

#include <algorithm>
#include <csignal>
#include <unordered_map>

#include "platform/freezer.h"
#include "platform/pidfd.h"

namespace picket::platform {
namespace {

bool in_any_part(const PodCgroup& cgroup, Pid pid) {
  if (cgroup.parts.empty()) return false;
  const std::string memberships = read_proc(pid, "cgroup");
  return std::ranges::any_of(cgroup.parts,
                             [&](const Cgroup& part) { return in_cgroup(memberships, part.path); });
}

}  // namespace

Result<Census> take_census(const Footprint& footprint) {
  const std::vector<Task> all = PICKET_TRY(read_processes());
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
        in_any_part(footprint.cgroup, task->process.pid))
      census.processes.push_back(*task);
  }
  for (const Task& task : census.processes) census.tasks += task.threads;
  std::ranges::sort(census.processes, {}, &Task::process);
  census.tasks = std::max(census.tasks, footprint.cgroup.tasks().value_or(0));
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

}  // namespace picket::platform
