#include "platform/teardown/zombie_watch.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace picket::platform {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kManyZombies = 20;
constexpr Duration kShortestLook = 1s;
constexpr Duration kLongestLook = 1min;
constexpr std::string_view kUnreaped = "dead processes went unreaped";

std::vector<Task> find_unreaped(const Record& record) {
  if (record.cgroup.with("pids") && record.cgroup.tasks() < kManyZombies) return {};
  std::vector<Pid> waiting = read_children(record.monitor.pid);
  // An inherited container is not the monitor's child.
  for (const ContainerRecord& container : record.containers) waiting.push_back(container.pid);
  std::set<Pid> seen;
  std::vector<Task> zombies;
  while (!waiting.empty()) {
    const Pid pid = waiting.back();
    waiting.pop_back();
    if (!seen.insert(pid).second) continue;
    Result<Task> task = read_task(pid);
    if (task && task->dead() && task->threads == 1) {
      zombies.push_back(std::move(*task));
    } else if (task) {
      std::ranges::copy(read_children(pid), std::back_inserter(waiting));
    }
  }
  std::ranges::sort(zombies, {}, &Task::process);
  return zombies;
}

std::string unreaped_warning(const std::vector<Task>& zombies) {
  std::map<Pid, int> counts;
  for (const Task& zombie : zombies) ++counts[zombie.parent];
  const Pid parent =
      std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
  return fmt::format("{} {}, most by {} (pid {}); each holds a PID until its parent waits for it or ends",
                     zombies.size(), kUnreaped, printable(read_task(parent).value_or(Task()).comm), parent);
}

bool is_unreaped_warning(const std::string& warning) { return warning.find(kUnreaped) != warning.npos; }

}  // namespace

bool withdraw_unreaped_warning(Record& record) {
  return std::erase_if(record.warnings, is_unreaped_warning) > 0;
}

bool ZombieWatch::look(Record& record, Instant now) {
  const bool first = interval_ == 0ms;
  interval_ = std::clamp(interval_ * 2, kShortestLook, kLongestLook);
  due_at_ = now + interval_;
  if (first) return false;

  // Only those that outlast two looks count: a busy parent may be about to reap the rest.
  std::vector<Task> zombies = find_unreaped(record);
  const std::vector<Process> earlier = std::exchange(zombies_, {});
  for (const Task& zombie : zombies) zombies_.push_back(zombie.process);
  if (std::ssize(zombies) < kManyZombies) return withdraw_unreaped_warning(record);
  if (std::ranges::any_of(record.warnings, is_unreaped_warning)) return false;
  if (std::ssize(earlier) < kManyZombies) due_at_ = now + kShortestLook;
  std::erase_if(zombies,
                [&](const Task& each) { return !std::ranges::binary_search(earlier, each.process); });
  if (std::ssize(zombies) < kManyZombies) return false;
  record.warnings.push_back(unreaped_warning(zombies));
  return true;
}

}  // namespace picket::platform
