#include "platform/linux/thread_pool.h"

#include <condition_variable>
#include <deque>
#include <set>

#include "platform/linux/host.h"

namespace picket::platform {
namespace {

constexpr Duration kSlowJob{50};
constexpr std::size_t kMaxThreads = 64;

}  // namespace

struct ThreadPool::Queue {
  std::mutex mutex;
  std::condition_variable work_waiting;
  std::condition_variable work_done;
  std::deque<std::function<void()>> jobs;
  std::multiset<Instant> busy;  // When each running job began.
  bool closed = false;

  void serve() {
    std::unique_lock lock(mutex);
    for (;;) {
      work_waiting.wait(lock, [&] { return closed || !jobs.empty(); });
      if (jobs.empty()) return;
      std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      const auto began = busy.insert(boot_time());
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
      busy.erase(began);
      work_done.notify_one();
    }
  }
};

ThreadPool::ThreadPool(std::shared_ptr<EventLoop> loop, std::size_t width)
    : loop_(std::move(loop)), width_(width), queue_(std::make_shared<Queue>()) {}

ThreadPool::~ThreadPool() {
  std::unique_lock lock(queue_->mutex);
  queue_->closed = true;
  queue_->work_waiting.notify_all();
  const bool finished = queue_->work_done.wait_for(
      lock, std::chrono::seconds(2), [&] { return queue_->busy.empty() && queue_->jobs.empty(); });
  queue_->jobs.clear();
  lock.unlock();
  for (std::thread& thread : threads_) finished ? thread.join() : thread.detach();
}

void ThreadPool::submit(std::function<void()> job) {
  {
    const std::lock_guard lock(queue_->mutex);
    queue_->jobs.push_back(std::move(job));
  }
  queue_->work_waiting.notify_one();
  start_threads();
}

void ThreadPool::start_threads() {
  const Instant now = boot_time();
  const std::lock_guard lock(queue_->mutex);
  const std::multiset<Instant>& busy = queue_->busy;
  const auto slow = static_cast<std::size_t>(std::distance(busy.begin(), busy.upper_bound(now - kSlowJob)));
  const std::size_t wanted = busy.size() + queue_->jobs.size();
  while (threads_.size() < std::min({wanted, width_ + slow, kMaxThreads}))
    threads_.emplace_back([queue = queue_] { queue->serve(); });
  loop_->cancel(recheck_);
  if (threads_.size() < std::min(wanted, kMaxThreads))
    recheck_ = loop_->at(now + kSlowJob, [this] { start_threads(); });
}

}  // namespace picket::platform
