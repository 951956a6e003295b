#pragma once

#include <set>
#include <unordered_map>

#include "sched/model/pod/pod.h"
#include "sched/state/resource_accounts.h"

namespace picket::sched {

// The pods that start together, while none of them is known to have started.
struct StartBarrier {
  std::set<Serial> pods;
  std::int32_t prepared = 0;
};

class StartBarriers {
 public:
  // Adds a pod for a count of 1, and removes it for -1.
  void count(const Pod& pod, std::int32_t count) {
    if (!is_starting(pod)) return;
    StartBarrier& barrier = by_start_[pod.status.start->id];
    tally(barrier.pods, pod.metadata.created_in, count);
    if (pod.status.start->barrier == Barrier::kPrepared) barrier.prepared += count;
    if (barrier.pods.empty()) by_start_.erase(pod.status.start->id);
  }

  // For a pod that is starting.
  [[nodiscard]] const StartBarrier& of(const Pod& pod) const { return by_start_.at(pod.status.start->id); }

 private:
  std::unordered_map<Revision, StartBarrier> by_start_;
};

}  // namespace picket::sched
