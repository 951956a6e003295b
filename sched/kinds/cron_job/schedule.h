#pragma once

#include <bitset>
#include <functional>
#include <optional>
#include <string_view>

#include "base/result.h"
#include "sched/model/values/time_zone.h"

namespace picket::sched {

// The times that a CronJob's `schedule` stands for.
class Schedule {
 public:
  // Five fields, a macro such as @daily, or "@every 1h30m". A schedule that would never fire is refused.
  static Result<Schedule> parse(std::string_view text);

  [[nodiscard]] WallTime first_after(WallTime time, const Zone& zone) const;
  // The last scheduled time that is after `from` and not after `to`. A long outage makes it no slower than a
  // bisection.
  [[nodiscard]] std::optional<WallTime> last_within(WallTime from, WallTime to, const Zone& zone) const;
  [[nodiscard]] bool keeps_whole_minutes() const { return interval_.count() % 60 == 0; }

 private:
  using LocalTime = std::chrono::local_time<std::chrono::minutes>;
  using Values = std::bitset<64>;

  static Result<Schedule> parse_fields(std::string_view text);
  [[nodiscard]] bool has_day(std::chrono::local_days day) const;
  [[nodiscard]] LocalTime first_reading_after(LocalTime time) const;

  Seconds interval_{0};  // For "@every", which leaves the other members empty.
  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;
  bool either_day_ = false;  // Both fields for the day are restricted, and cron then takes either.
};

// As in "2025-01-31T03:00:00+01:00".
std::string time_text(WallTime time, Seconds offset);

}  // namespace picket::sched
