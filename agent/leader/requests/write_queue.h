#pragma once

#include <deque>
#include <functional>

#include "agent/cluster/storage.h"
#include "agent/protocol/frames.h"
#include "sched/scheduler.h"

namespace picket::agent {

// The writes that have yet to reach the scheduler. Most pass straight through. One waits while the next step
// already has its fill of writes, or while the object that it changes is being paged in.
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

  WriteQueue(Storage& storage, sched::Scheduler& scheduler, Hooks hooks)
      : storage_(storage), scheduler_(scheduler), hooks_(std::move(hooks)) {}

  // False if too much is waiting already.
  [[nodiscard]] bool add(Write write);
  // A step has taken the writes that were applied so far.
  void on_step();

 private:
  struct Waiting {
    Write write;
    ByteCount size;
  };

  void apply_waiting();
  void apply_first();
  void page_in(const sched::Ref& ref, const sched::Uid& uid);

  Storage& storage_;
  sched::Scheduler& scheduler_;
  Hooks hooks_;
  std::deque<Waiting> waiting_;
  ByteCount waiting_size_;
  ByteCount applied_size_;  // Since the last step.
  bool paging_in_ = false;
  Lifetime lifetime_;
};

}  // namespace picket::agent
