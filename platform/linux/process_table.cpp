#include "platform/linux/process_table.h"

#include <mutex>

namespace picket::platform {

Result<std::shared_ptr<const ProcessTable>> ProcessTable::read_since(Clock::time_point asked) {
  // Never destroyed, since a worker that hangs in /proc outlives main().
  static auto& mutex = *new std::mutex;
  static auto& latest = *new std::shared_ptr<const ProcessTable>;
  const std::lock_guard lock(mutex);
  if (latest && latest->began > asked) return latest;
  auto table = std::make_shared<ProcessTable>(ProcessTable{Clock::now()});
  for (const Task& task : PICKET_TRY(read_processes()))
    table->rows.push_back({task.process.pid, task.parent, read_proc(task.process.pid, "cgroup")});
  return latest = std::move(table);
}

}  // namespace picket::platform
