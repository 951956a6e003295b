#pragma once

#include <deque>
#include <utility>

#include "agent/mesh/world.h"

namespace picket::agent {

// Nothing happens until the test says so.
class StillWorld final : public World {
 public:
  [[nodiscard]] Instant now() const override { return {}; }
  [[nodiscard]] WallTime wall_time() const override { return {}; }
  void on_loop(Work work) override { loop_.push_back(std::move(work)); }
  void on_writer(Work work) override { writes_.push_back(std::move(work)); }
  void on_reader(Work work) override { on_loop(std::move(work)); }
  std::unique_ptr<Alarm> alarm(Work ring) override {
    return std::make_unique<Manual>(alarms_.emplace_back(std::move(ring), false).second);
  }
  std::unique_ptr<WallAlarm> wall_alarm(Work /*ring*/) override { return nullptr; }
  [[nodiscard]] sched::Zones zones() const override { return {}; }
  std::uint64_t random() override { return 1; }

  void ring_alarms() {
    for (auto& [ring, is_set] : alarms_) {
      if (std::exchange(is_set, false)) loop_.push_back(ring);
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
  class Manual final : public Alarm {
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
  std::deque<std::pair<Work, bool>> alarms_;
};

}  // namespace picket::agent
