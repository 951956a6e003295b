#pragma once

#include <poll.h>

#include <functional>
#include <vector>

#include "platform/linux/cgroup.h"
#include "platform/linux/proc.h"

namespace picket::platform {

// Tells when one run of a container is out of memory: when the kernel has killed one of its processes, or, on
// a node with no memory controller, when a sample finds it over its limit.
class MemoryWatch {
 public:
  MemoryWatch() = default;
  MemoryWatch(PodCgroup cgroup, Bytes limit);

  // Adds its descriptor, and returns when it must be checked even if that stays quiet.
  Instant watch(std::vector<pollfd>& watched) const;
  // Returns true once, when the container is to be killed.
  bool check(const std::function<std::vector<Task>()>& list_processes);
  // For an OOM kill that the kernel sends no word of, as when the whole node runs out.
  void check_soon();
  [[nodiscard]] bool ran_out() const;

 private:
  bool sample(const std::vector<Task>& processes);

  PodCgroup cgroup_;
  Bytes limit_;
  std::int64_t earlier_kills_ = 0;
  bool ran_out_ = false;
  Instant due_at_ = Instant::max();

  Fd oom_event_;         // Under v1.
  Instant awaits_kill_;  // Until then: the event comes before the kill, and also for an ancestor's limit.

  Bytes peak_;
  bool shares_over_limit_ = false;  // At the last sample.
  Duration interval_{0};
};

}  // namespace picket::platform
