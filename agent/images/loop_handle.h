#pragma once

#include <mutex>

#include "agent/cluster/event_loop.h"

namespace picket::agent {

// The way to the event loop for threads that may outlive it, since nothing waits for a thread that hangs on a
// disk. Any thread may call.
class LoopHandle {
 public:
  explicit LoopHandle(EventLoop& loop) : loop_(&loop) {}

  // Drops the work once the handle is closed.
  void post(Work work) {
    const std::scoped_lock lock(mutex_);
    if (loop_ != nullptr) loop_->post(std::move(work));
  }
  void close() {
    const std::scoped_lock lock(mutex_);
    loop_ = nullptr;
  }
  [[nodiscard]] Result<> check_open() const {
    const std::scoped_lock lock(mutex_);
    return loop_ != nullptr ? Result<>() : fail("the agent is stopping");
  }

 private:
  mutable std::mutex mutex_;
  EventLoop* loop_;
};

}  // namespace picket::agent
