#pragma once

#include <deque>
#include <utility>

#include "agent/cluster/event_loop.h"

namespace picket::agent {

// Nothing happens until the test says so.
class ManualLoop final : public EventLoop {
 public:
  [[nodiscard]] Instant now() const override { return {}; }
  [[nodiscard]] WallTime wall_time() const override { return {}; }
  void post(Work work) override { loop_.push_back(std::move(work)); }
  void post_write(Work work) override { writes_.push_back(std::move(work)); }
  void post_read(Work work) override { post(std::move(work)); }
  std::unique_ptr<Timer> timer(Work on_expiry) override {
    return std::make_unique<Manual>(timers_.emplace_back(std::move(on_expiry), false).second);
  }
  std::unique_ptr<WallTimer> wall_timer(Work /*on_expiry*/) override { return nullptr; }
  [[nodiscard]] sched::Zones zones() const override { return {}; }
  std::uint64_t random() override { return 1; }

  void fire_timers() {
    for (auto& [on_expiry, is_set] : timers_) {
      if (std::exchange(is_set, false)) loop_.push_back(on_expiry);
    }
    run();
  }
  void run_with_disk_stalled() { drain(loop_); }
  void run() {
    while (!loop_.empty() || !writes_.empty()) {
      drain(loop_);
      drain(writes_);
    }
  }

 private:
  class Manual final : public Timer {
   public:
    explicit Manual(bool& is_set) : is_set_(is_set) {}
    void set(std::optional<Instant> at) override { is_set_ = at.has_value(); }

   private:
    bool& is_set_;
  };

  static void drain(std::deque<Work>& queue) {
    for (; !queue.empty(); queue.pop_front()) queue.front()();
  }

  std::deque<Work> loop_;
  std::deque<Work> writes_;
  std::deque<std::pair<Work, bool>> timers_;
};

}  // namespace picket::agent
