#pragma once

#include <deque>

#include "agent/cluster/event_loop.h"
#include "tests/sim/disk.h"

namespace picket::sim {

// A machine's clocks, as their readings at the start of the run.
struct Clocks {
  Instant boot;
  WallTime wall;
};

// One life of an agent's process: its loop, its threads and its alarms. All that it had yet to do ends with
// it.
class Process final : public agent::EventLoop {
 public:
  struct Hooks {
    std::function<void(const Work&)> run;  // Runs each piece of the agent's work.
    Work on_dead_disk;
  };

  Process(Scene& scene, Disk& disk, const Clocks& clocks, Hooks hooks);

  [[nodiscard]] Instant now() const override { return clocks_.boot + scene_.now(); }
  [[nodiscard]] WallTime wall_time() const override { return clocks_.wall + scene_.now(); }
  void post(Work work) override;
  void post_write(Work work) override;
  void post_read(Work work) override { after(Duration(1), std::move(work)); }
  void post_dry_run(Work work) override {
    after(scene_.between(Duration(1), Duration(200)), std::move(work));
  }
  std::unique_ptr<agent::Timer> timer(Work on_expiry) override;
  std::unique_ptr<agent::WallTimer> wall_timer(Work on_expiry) override;
  [[nodiscard]] sched::Zones zones() const override { return {}; }
  std::uint64_t random() override { return scene_.draw(); }
  // Often up at once, so that steps and lists are cut short at every point where they may be.
  sched::TimeIsUp time_budget(Duration /*length*/) override {
    return [this] { return scene_.draw() % 4 == 0; };
  }

  void after(Duration delay, Work work);
  // As SIGSTOP does, or a virtual machine's pause.
  void freeze(Duration duration);
  [[nodiscard]] bool is_frozen() const { return frozen_.has_value(); }
  void on_wall_clock_set();

 private:
  class SimTimer;
  class SimWallTimer;

  void write_next();

  Scene& scene_;
  Disk& disk_;
  const Clocks& clocks_;
  const Hooks hooks_;
  std::deque<Work> writes_;
  bool writing_ = false;
  // A write runs whole at its start, and what it gives the loop is held back for as long as its syncs take.
  std::optional<std::vector<Work>> held_back_;
  std::optional<std::vector<Work>> frozen_;
  std::vector<SimWallTimer*> wall_timers_;
  agent::Lifetime lifetime_;
};

}  // namespace picket::sim
