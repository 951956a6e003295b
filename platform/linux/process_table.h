#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "platform/linux/proc.h"

namespace picket::platform {

// Every process on the node, with its cgroups.
struct ProcessTable {
  using Clock = std::chrono::steady_clock;

  struct Row {
    Pid pid;
    Pid parent;
    std::string memberships;  // The text of /proc/PID/cgroup.
  };

  Clock::time_point began;
  std::vector<Row> rows;

  // From a scan of /proc that began after `asked`. Callers share scans, so that a thousand pods that end at
  // once do not cost a thousand of them.
  static Result<std::shared_ptr<const ProcessTable>> read_since(Clock::time_point asked);
};

}  // namespace picket::platform
