#pragma once

#include <deque>

#include "agent/mesh/world.h"

namespace picket::agent {

// Nothing happens until the test says so, and no alarm rings.
class StillWorld final : public World {
 public:
  [[nodiscard]] Instant now() const override { return {}; }
  [[nodiscard]] WallTime wall_time() const override { return {}; }
  void on_loop(Work work) override { loop_.push_back(std::move(work)); }
  void on_writer(Work work) override { writes_.push_back(std::move(work)); }
  void on_reader(Work work) override { on_loop(std::move(work)); }
  std::unique_ptr<Alarm> alarm(Work /*ring*/) override { return std::make_unique<Silent>(); }
  std::unique_ptr<WallAlarm> wall_alarm(Work /*ring*/) override { return nullptr; }
  [[nodiscard]] sched::Zones zones() const override { return {}; }
  std::uint64_t random() override { return 1; }

  void run_with_disk_stalled() { drain(loop_); }
  void run() {
    while (!loop_.empty() || !writes_.empty()) {
      drain(loop_);
      drain(writes_);
    }
  }

 private:
  struct Silent final : Alarm {
    void set(std::optional<Instant> /*at*/) override {}
  };

  static void drain(std::deque<Work>& queue) {
    for (; !queue.empty(); queue.pop_front()) queue.front()();
  }

  std::deque<Work> loop_;
  std::deque<Work> writes_;
};

}  // namespace picket::agent
