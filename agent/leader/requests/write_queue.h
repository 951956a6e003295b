#pragma once

#include <functional>

#include "agent/cluster/storage.h"
#include "agent/leader/requests/scheduler_copier.h"
#include "agent/protocol/frames.h"
#include "base/round_robin.h"
#include "sched/scheduler.h"

namespace picket::agent {

// The writes that have yet to reach the scheduler. Most pass straight through. One waits while the next step
// already has its fill of writes, or while the object that it changes is being paged in. Namespaces take
// turns.
class WriteQueue {
 public:
  struct Write {
    MemberId from;
    SessionId session;
    ForwardedRequest forwarded;
  };
  struct Hooks {
    std::function<void(Write)> apply;
    std::function<void(const Error&)> on_read_failed;
  };

  WriteQueue(EventLoop& loop, Storage& storage, sched::Scheduler& scheduler, SchedulerCopier& copier,
             Hooks hooks)
      : loop_(loop), storage_(storage), scheduler_(scheduler), copier_(copier), hooks_(std::move(hooks)) {}

  // False if too much is waiting already.
  [[nodiscard]] bool add(Write write);
  // A step has taken the writes that were applied so far.
  void on_step();

 private:
  struct Waiting {
    Write write;
    ByteCount size;
    Instant since;
  };

  void apply_waiting();
  void apply(Waiting next);
  void page_in(Waiting next, const sched::Uid& uid);
  void finish_paging_in(const sched::Ref& ref, const Result<std::vector<sched::Object>>& read);

  EventLoop& loop_;
  Storage& storage_;
  sched::Scheduler& scheduler_;
  SchedulerCopier& copier_;
  Hooks hooks_;
  RoundRobin<sched::NamespaceName, Waiting> waiting_;
  ByteCount waiting_size_;
  ByteCount applied_size_;      // Since the last step.
  sched::TimeIsUp time_is_up_;  // Set by the first write since the last step.
  std::optional<Waiting> paging_in_;
  Lifetime lifetime_;
};

}  // namespace picket::agent
