#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "platform/linux/file.h"

namespace picket::platform {

// An epoll loop, which sleeps until a descriptor, a timer or another thread wakes it. Only `post` and `stop`
// may be called from other threads.
class EventLoop {
 public:
  using Action = std::function<void()>;
  using Timer = std::pair<Instant, std::uint64_t>;
  enum class Ready : std::uint8_t { kToRead, kToWrite };

  static Result<std::shared_ptr<EventLoop>> open();

  void run();
  void stop();
  void post(Action action);
  // Destroys the actions that were posted after the loop stopped, and so releases what they own.
  void drop_posted() { take_posted(); }

  Result<> watch(const Fd& file, Action on_ready, Ready ready = Ready::kToRead);
  void unwatch(const Fd& file);
  Timer at(Instant when, Action action);
  void cancel(Timer timer) { timers_.erase(timer); }

 private:
  std::vector<Action> take_posted();
  void run_posted();

  Fd epoll_;
  Fd wake_;
  std::unordered_map<int, Action> watched_;
  std::map<Timer, Action> timers_;
  std::uint64_t timers_made_ = 0;
  bool running_ = true;
  std::mutex mutex_;
  std::vector<Action> posted_;
};

}  // namespace picket::platform
