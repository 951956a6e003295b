#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "platform/linux/event_loop.h"

namespace picket::platform {

// Threads for calls that may block on a disk or on /proc, started as needed. A thread that hangs is replaced,
// and is abandoned when the pool is destroyed, so work must own all that it uses. Call only on the event
// loop.
class ThreadPool {
 public:
  ThreadPool(std::shared_ptr<EventLoop> loop, std::size_t width);
  ~ThreadPool();

  // Calls `work` on a thread of the pool, then `done` with the result on the event loop.
  template <class Work, class Done>
  void run(Work work, Done done) {
    submit([loop = loop_, work = std::move(work), done = std::move(done)] {
      loop->post([result = std::make_shared<decltype(work())>(work()), done] { done(std::move(*result)); });
    });
  }

  // For work that nobody waits for.
  void run(std::function<void()> work) { submit(std::move(work)); }

 private:
  struct Queue;

  void submit(std::function<void()> job);
  void start_threads();

  std::shared_ptr<EventLoop> loop_;
  std::size_t width_;  // Threads, besides those that hang.
  EventLoop::Timer recheck_;
  std::shared_ptr<Queue> queue_;
  std::vector<std::thread> threads_;
};

}  // namespace picket::platform
