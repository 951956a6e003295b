#pragma once

#include <optional>
#include <vector>

#include "agent/cluster/event_loop.h"
#include "sched/scheduler.h"

namespace picket::agent {

// Copies the scheduler on the thread for dry runs, since copying a large state would hold up the loop and its
// heartbeats. The scheduler is moved to that thread meanwhile, so whatever uses the scheduler must wait.
class SchedulerCopier {
 public:
  SchedulerCopier(EventLoop& loop, sched::Scheduler& scheduler) : loop_(loop), scheduler_(scheduler) {}

  // `use` gets the copy, on that thread.
  void copy(std::function<void(sched::Scheduler)> use);
  // Does the work at once, or in order once the scheduler is back.
  void when_idle(Work work) { deferred_ ? deferred_->push_back(std::move(work)) : work(); }

 private:
  EventLoop& loop_;
  sched::Scheduler& scheduler_;
  std::optional<std::vector<Work>> deferred_;  // Set during a copy.
  Lifetime lifetime_;
};

}  // namespace picket::agent
