#include "platform/workers.h"

#include <condition_variable>
#include <deque>

namespace picket::platform {

struct Workers::Queue {
  std::mutex mutex;
  std::condition_variable work_waiting;
  std::condition_variable work_done;
  std::deque<std::function<void()>> jobs;
  std::size_t busy = 0;
  bool closed = false;

  void serve() {
    std::unique_lock lock(mutex);
    for (;;) {
      work_waiting.wait(lock, [&] { return closed || !jobs.empty(); });
      if (jobs.empty()) return;
      std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      ++busy;
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
      --busy;
      work_done.notify_one();
    }
  }
};

Workers::Workers(std::shared_ptr<Loop> loop, std::size_t max_threads)
    : loop_(std::move(loop)), max_threads_(max_threads), queue_(std::make_shared<Queue>()) {}

Workers::~Workers() {
  std::unique_lock lock(queue_->mutex);
  queue_->closed = true;
  queue_->work_waiting.notify_all();
  const bool finished = queue_->work_done.wait_for(lock, std::chrono::seconds(2),
                                                   [&] { return queue_->busy == 0 && queue_->jobs.empty(); });
  queue_->jobs.clear();
  lock.unlock();
  for (std::thread& thread : threads_) finished ? thread.join() : thread.detach();
}

void Workers::submit(std::function<void()> job) {
  const std::lock_guard lock(queue_->mutex);
  queue_->jobs.push_back(std::move(job));
  if (threads_.size() < std::min(queue_->busy + queue_->jobs.size(), max_threads_)) {
    threads_.emplace_back([queue = queue_] { queue->serve(); });
  }
  queue_->work_waiting.notify_one();
}

}  // namespace picket::platform
