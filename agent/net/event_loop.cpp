#include "agent/net/event_loop.h"

#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>

#include <csignal>
#include <cstring>

#include "agent/net/wall_alarm.h"
#include "agent/net/zones.h"
#include "platform/linux/host.h"

namespace picket::agent {
namespace {

class TimerAlarm final : public Alarm {
 public:
  TimerAlarm(asio::io_context& context, Work ring) : timer_(context), ring_(std::move(ring)) {}

  void set(std::optional<Instant> at) override {
    if (std::exchange(at_, at) == at) return;
    // A wait that has already expired cannot be cancelled, so each setting gets a lifetime of its own.
    setting_ = {};
    timer_.cancel();
    if (!at) return;
    timer_.expires_after(*at - platform::boot_time());
    timer_.async_wait(setting_.guard([this](std::error_code /*cancelled*/) {
      at_.reset();
      const Work ring = ring_;  // It may destroy this alarm.
      ring();
    }));
  }

 private:
  asio::steady_timer timer_;
  Work ring_;
  std::optional<Instant> at_;
  Lifetime setting_;
};

}  // namespace

struct EventLoop::State {
  asio::io_context context{1};
  asio::signal_set signals{context, SIGTERM, SIGINT};
  bool signalled = false;
  asio::thread_pool writer{1};
  std::optional<asio::thread_pool> reader;  // Only an agent that has lost its leader needs one.
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {
  state_->signals.async_wait([this](std::error_code /*cancelled*/, int /*signal*/) {
    state_->signalled = true;
    stop();
  });
}

EventLoop::~EventLoop() = default;

asio::io_context& EventLoop::context() { return state_->context; }

void EventLoop::run() {
  state_->context.restart();
  state_->context.run();
}

void EventLoop::stop() { state_->context.stop(); }
bool EventLoop::signalled() const { return state_->signalled; }

void EventLoop::join_threads() {
  state_->writer.stop();
  state_->writer.join();
  state_->reader.reset();
}

Instant EventLoop::now() const { return platform::boot_time(); }
WallTime EventLoop::wall_time() const { return platform::wall_time(); }
void EventLoop::on_loop(Work work) { asio::post(state_->context, std::move(work)); }
void EventLoop::on_writer(Work work) { asio::post(state_->writer, std::move(work)); }

void EventLoop::on_reader(Work work) {
  if (!state_->reader) state_->reader.emplace(1);
  asio::post(*state_->reader, std::move(work));
}

std::unique_ptr<Alarm> EventLoop::alarm(Work ring) {
  return std::make_unique<TimerAlarm>(state_->context, std::move(ring));
}

std::unique_ptr<WallAlarm> EventLoop::wall_alarm(Work ring) {
  return make_wall_alarm(state_->context, std::move(ring));
}

sched::Zones EventLoop::zones() const { return installed_zone; }

std::uint64_t EventLoop::random() {
  std::uint64_t value = 0;
  std::memcpy(&value, platform::random_bytes(sizeof value).data(), sizeof value);
  return value;
}

}  // namespace picket::agent
