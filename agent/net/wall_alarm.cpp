#include "agent/net/wall_alarm.h"

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <sys/timerfd.h>

#include <algorithm>
#include <limits>

#include "base/check.h"

namespace picket::agent {
namespace {

// Asio's timers wait for a length of time, so they miss a step of the clock. The kernel's do not.
class RealtimeAlarm final : public WallAlarm {
 public:
  RealtimeAlarm(asio::io_context& context, Work ring)
      : timer_(context, timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK)), ring_(std::move(ring)) {
    wait();
  }

  void set(std::optional<WallTime> at) override {
    if (std::exchange(at_, at) == at) return;
    itimerspec setting{};
    if (at) {
      const auto seconds = std::chrono::ceil<std::chrono::seconds>(at->time_since_epoch());
      setting.it_value.tv_sec = static_cast<time_t>(
          std::clamp<std::int64_t>(seconds.count(), 1, std::numeric_limits<time_t>::max()));
    }
    PICKET_CHECK(timerfd_settime(timer_.native_handle(), TFD_TIMER_ABSTIME, &setting, nullptr) == 0);
  }

 private:
  void wait() {
    timer_.async_read_some(asio::buffer(&expirations_, sizeof expirations_),
                           lifetime_.guard([this](std::error_code fault, std::size_t /*size*/) {
                             PICKET_CHECK(!fault);
                             at_.reset();
                             wait();
                             const Work ring = ring_;  // It may destroy this alarm.
                             ring();
                           }));
  }

  std::uint64_t expirations_ = 0;
  asio::posix::stream_descriptor timer_;
  Work ring_;
  std::optional<WallTime> at_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<WallAlarm> make_wall_alarm(asio::io_context& context, Work ring) {
  return std::make_unique<RealtimeAlarm>(context, std::move(ring));
}

}  // namespace picket::agent
