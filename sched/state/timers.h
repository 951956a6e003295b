#pragma once

#include <map>
#include <set>

#include "sched/model/kind.h"

namespace picket::sched {

enum class TimerPurpose : std::uint8_t {
  kGracePeriod,   // Of a pod that is being stopped.
  kStartBackoff,  // Of a gang that failed to start.
  kToleration,    // Of a pod under a NoExecute taint.
  kBelowMinimum,  // Of a gang that has lost pods.
  kTimeToLive,    // Of a finished job.
  kControllers,   // From here on, one for each kind.
};

// The timers that a kind's controller sets and takes.
constexpr TimerPurpose controller_timers(Kind kind) {
  return static_cast<TimerPurpose>(static_cast<int>(TimerPurpose::kControllers) + static_cast<int>(kind));
}

struct Timer {
  TimerPurpose purpose = TimerPurpose::kGracePeriod;
  Serial subject;
  // These tell apart the timers of one subject.
  std::string detail;
  std::int32_t index = 0;

  auto operator<=>(const Timer&) const = default;
};

// Every timer of the scheduler, on one clock. None is stored: each follows from the records, so a new leader
// starts it again.
template <class Time>
class Timers {
 public:
  struct Entry {
    Time at;
    Time since;  // When the timer was first set.
  };

  // Moves the timer if it runs already.
  void set(const Timer& timer, Time at, Time since = {}) {
    cancel(timer);
    entries_.emplace(timer, Entry{at, since});
    due_[timer.purpose].emplace(at, timer);
  }

  void cancel(const Timer& timer) {
    const auto entry = entries_.find(timer);
    if (entry == entries_.end()) return;
    const auto due = due_.find(timer.purpose);
    due->second.erase({entry->second.at, timer});
    if (due->second.empty()) due_.erase(due);
    entries_.erase(entry);
  }

  void cancel_all(TimerPurpose purpose, Serial subject) {
    for (const Timer& timer : running(purpose, subject)) cancel(timer);
  }

  // The timer that ran out first, if any has. It stays until it is moved or cancelled.
  [[nodiscard]] std::optional<Timer> first_due(TimerPurpose purpose, Time now) const {
    const auto due = due_.find(purpose);
    if (due == due_.end() || due->second.begin()->first > now) return std::nullopt;
    return due->second.begin()->second;
  }

  std::optional<Timer> take_due(TimerPurpose purpose, Time now) {
    std::optional<Timer> timer = first_due(purpose, now);
    if (timer) cancel(*timer);
    return timer;
  }

  // Null unless the timer runs.
  [[nodiscard]] const Entry* find(const Timer& timer) const {
    const auto entry = entries_.find(timer);
    return entry == entries_.end() ? nullptr : &entry->second;
  }

  [[nodiscard]] std::vector<Timer> running(TimerPurpose purpose, Serial subject) const {
    std::vector<Timer> timers;
    for (auto each = entries_.lower_bound({purpose, subject});
         each != entries_.end() && each->first.purpose == purpose && each->first.subject == subject; ++each)
      timers.push_back(each->first);
    return timers;
  }

  [[nodiscard]] std::optional<Time> wake_at() const {
    std::optional<Time> first;
    for (const auto& [purpose, due] : due_) first = std::min(due.begin()->first, first.value_or(Time::max()));
    return first;
  }

 private:
  std::map<Timer, Entry> entries_;
  std::map<TimerPurpose, std::set<std::pair<Time, Timer>>> due_;
};

// Starts, restarts or, with no delay, cancels a timer.
inline void set_timer(Timers<Instant>& timers, const Timer& timer, Instant now,
                      std::optional<Duration> delay) {
  delay ? timers.set(timer, now + *delay, now) : timers.cancel(timer);
}

}  // namespace picket::sched
