#pragma once

#include <poll.h>

#include <functional>
#include <vector>

#include "platform/linux/cgroup.h"
#include "platform/linux/proc.h"

namespace picket::platform {

// Detects that one run of a container is out of memory: the kernel has OOM-killed one of its processes, or,
// on a node with no memory controller, a sample is over the limit.
class MemoryWatch {
 public:
  MemoryWatch() = default;
  MemoryWatch(PodCgroup cgroup, Bytes limit);

  // Adds a descriptor to poll, and returns the latest time for the next `check`.
  Instant watch(std::vector<pollfd>& watched) const;
  // Returns true once, when the container is to be killed.
  bool check(const std::function<std::vector<Task>()>& list_processes);
  // Catches an OOM kill that raises no event, as when the whole node runs out of memory.
  void check_soon();
  [[nodiscard]] bool ran_out() const;

 private:
  bool sample(const std::vector<Task>& processes);

  PodCgroup cgroup_;
  Bytes limit_;
  std::int64_t earlier_kills_ = 0;
  bool ran_out_ = false;
  Instant due_at_ = Instant::max();

  Fd oom_event_;  // Under v1.
  // Poll until then, since the event precedes the kill, and also fires for an ancestor's limit.
  Instant awaits_kill_;

  Bytes peak_;
  bool shares_over_limit_ = false;  // At the last sample.
  Duration interval_{0};
};

}  // namespace picket::platform
