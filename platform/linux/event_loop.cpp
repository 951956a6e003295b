#include "platform/linux/event_loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>

#include "platform/linux/host.h"

namespace picket::platform {

using namespace std::chrono_literals;

Result<std::shared_ptr<EventLoop>> EventLoop::open() {
  auto loop = std::make_shared<EventLoop>();
  loop->epoll_ = Fd(epoll_create1(EPOLL_CLOEXEC));
  loop->wake_ = Fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!loop->epoll_ || !loop->wake_) return fail(Error::from_errno("opening an event loop"));
  PICKET_TRY(loop->watch(loop->wake_, [self = loop.get()] { self->run_posted(); }));
  return loop;
}

void EventLoop::run() {
  while (running_) {
    const Duration timeout =
        timers_.empty() ? -1ms : std::clamp<Duration>(timers_.begin()->first.first - boot_time(), 0ms, 24h);
    std::array<epoll_event, 64> events;
    const int count =
        epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(timeout.count()));
    for (int index = 0; index < count; ++index) {
      const auto found = watched_.find(int{events[static_cast<std::size_t>(index)].data.fd});
      if (found != watched_.end()) Action(found->second)();  // A copy, since it may unwatch itself.
    }
    const Instant now = boot_time();
    while (!timers_.empty() && timers_.begin()->first.first <= now)
      timers_.extract(timers_.begin()).mapped()();
  }
}

void EventLoop::stop() {
  post([this] { running_ = false; });
}

void EventLoop::post(Action action) {
  {
    const std::lock_guard lock(mutex_);
    posted_.push_back(std::move(action));
    if (posted_.size() > 1) return;  // The first has woken the loop.
  }
  eventfd_write(wake_.get(), 1);
}

std::vector<EventLoop::Action> EventLoop::take_posted() {
  const std::lock_guard lock(mutex_);
  return std::exchange(posted_, {});
}

void EventLoop::run_posted() {
  eventfd_t ignored = 0;
  eventfd_read(wake_.get(), &ignored);
  for (const Action& action : take_posted()) action();
}

Result<> EventLoop::watch(const Fd& file, Action on_ready, Ready ready) {
  epoll_event event{.events = ready == Ready::kToRead ? EPOLLIN : EPOLLOUT, .data = {.fd = file.get()}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, file.get(), &event) < 0) {
    return fail(Error::from_errno("watching a descriptor"));
  }
  watched_[file.get()] = std::move(on_ready);
  return {};
}

void EventLoop::unwatch(const Fd& file) {
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, file.get(), nullptr);
  watched_.erase(file.get());
}

EventLoop::Timer EventLoop::at(Instant when, Action action) {
  return timers_.emplace(Timer(when, ++timers_made_), std::move(action)).first->first;
}

}  // namespace picket::platform
