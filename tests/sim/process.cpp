#include "tests/sim/process.h"

#include <utility>

namespace picket::sim {

class Process::SimTimer final : public agent::Timer {
 public:
  SimTimer(Process& process, Work on_expiry) : process_(process), on_expiry_(std::move(on_expiry)) {}

  void set(std::optional<Instant> at) override {
    if (std::exchange(at_, at) == at) return;
    setting_ = {};
    if (!at) return;
    process_.after(*at - process_.now(), setting_.guard([this] {
      at_.reset();
      const Work on_expiry = on_expiry_;  // It may destroy this alarm.
      on_expiry();
    }));
  }

 private:
  Process& process_;
  Work on_expiry_;
  std::optional<Instant> at_;
  agent::Lifetime setting_;
};

class Process::SimWallTimer final : public agent::WallTimer {
 public:
  SimWallTimer(Process& process, Work on_expiry)
      : process_(process), timer_(process, [this, on_expiry = std::move(on_expiry)] {
          at_.reset();
          on_expiry();
        }) {
    process_.wall_timers_.push_back(this);
  }
  ~SimWallTimer() override { std::erase(process_.wall_timers_, this); }

  void set(std::optional<WallTime> at) override {
    at_ = at;
    follow_clock();
  }
  void follow_clock() {
    timer_.set(at_ ? std::optional(process_.now() + (*at_ - process_.wall_time())) : std::nullopt);
  }

 private:
  Process& process_;
  SimTimer timer_;
  std::optional<WallTime> at_;
};

Process::Process(Scene& scene, Disk& disk, const Clocks& clocks, Hooks hooks)
    : scene_(scene), disk_(disk), clocks_(clocks), hooks_(std::move(hooks)) {}

void Process::after(Duration delay, Work work) {
  scene_.after(delay, lifetime_.guard([this, work = std::move(work)]() mutable {
    if (disk_.dead) return Work(hooks_.on_dead_disk)();  // It destroys this process.
    frozen_ ? frozen_->push_back(std::move(work)) : hooks_.run(work);
  }));
}

void Process::post(Work work) {
  held_back_ ? held_back_->push_back(std::move(work)) : after(Duration(0), std::move(work));
}

void Process::post_write(Work work) {
  writes_.push_back(std::move(work));
  if (!std::exchange(writing_, true)) after(Duration(0), [this] { write_next(); });
}

void Process::write_next() {
  held_back_.emplace();
  writes_.front()();
  writes_.pop_front();
  const Duration spent = disk_.take_time_spent();
  after(disk_.dead ? Duration(0) : spent, [this, results = *std::exchange(held_back_, std::nullopt)] {
    for (const Work& result : results) result();
    writing_ = !writes_.empty();
    if (writing_) after(Duration(0), [this] { write_next(); });
  });
}

std::unique_ptr<agent::Timer> Process::timer(Work on_expiry) {
  return std::make_unique<SimTimer>(*this, std::move(on_expiry));
}

std::unique_ptr<agent::WallTimer> Process::wall_timer(Work on_expiry) {
  return std::make_unique<SimWallTimer>(*this, std::move(on_expiry));
}

void Process::freeze(Duration duration) {
  if (frozen_) return;
  frozen_.emplace();
  scene_.after(duration, lifetime_.guard([this] {
    const std::vector<Work> overdue = *std::exchange(frozen_, std::nullopt);
    for (const Work& work : overdue) hooks_.run(work);
  }));
}

void Process::on_wall_clock_set() {
  for (SimWallTimer* timer : wall_timers_) timer->follow_clock();
}

}  // namespace picket::sim
