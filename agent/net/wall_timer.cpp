#include "agent/net/wall_timer.h"

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <sys/timerfd.h>

#include <algorithm>
#include <limits>

#include "base/check.h"

namespace picket::agent {
namespace {

// Asio's timers wait for a length of time, so they miss a step of the clock. The kernel's do not.
class RealtimeTimer final : public WallTimer {
 public:
  RealtimeTimer(asio::io_context& context, Work on_expiry)
      : timer_(context, timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK)),
        on_expiry_(std::move(on_expiry)) {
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
                             const Work on_expiry = on_expiry_;  // It may destroy this timer.
                             on_expiry();
                           }));
  }

  std::uint64_t expirations_ = 0;
  asio::posix::stream_descriptor timer_;
  Work on_expiry_;
  std::optional<WallTime> at_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<WallTimer> make_wall_timer(asio::io_context& context, Work on_expiry) {
  return std::make_unique<RealtimeTimer>(context, std::move(on_expiry));
}

}  // namespace picket::agent
