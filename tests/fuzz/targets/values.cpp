// Quantities and the other scalars of a manifest, and cron schedules.
#include "agent/codec/base64.h"
#include "agent/codec/json.h"
#include "base/check.h"
#include "base/text.h"
#include "sched/kinds/cron_job/schedule.h"
#include "sched/model/values/duration.h"
#include "sched/model/values/quantity.h"
#include "tests/fuzz/targets/targets.h"

namespace picket::fuzz {
namespace {

using sched::Quantity;

bool reads_as(std::string_view text, const Quantity& quantity) {
  const Result<Quantity> read = Quantity::parse(text);
  return read && *read == quantity;
}

bool check_quantity(std::string_view text) {
  const Result<Quantity> quantity = Quantity::parse(text);
  if (!quantity) {
    PICKET_CHECK(printable(quantity.error().message) == quantity.error().message);
    return false;
  }
  PICKET_CHECK(reads_as(quantity->text(), *quantity));
  PICKET_CHECK(reads_as(quantity->readable(), *quantity));
  PICKET_CHECK(reads_as(Quantity::from_bytes(quantity->amount()).text(), *quantity));
  if (quantity->amount() <= sched::kRequestMax) {
    const Quantity twice = *quantity + *quantity;
    PICKET_CHECK(reads_as(twice.text(), twice) && twice.amount() == quantity->amount().times(2));
  }
  return true;
}

bool check_scalar(std::string_view text) {
  const Result<Duration> duration = sched::parse_duration(text);
  if (duration) PICKET_CHECK(sched::parse_duration(sched::duration_text(*duration)).value() == *duration);

  const std::optional<WallTime> time = agent::parse_time(text);
  if (time) PICKET_CHECK(agent::parse_time(agent::print_time(*time, /*with_fraction=*/true)) == time);

  const std::optional<std::string> bytes = agent::from_base64(std::string(text));
  if (bytes) PICKET_CHECK(agent::from_base64(agent::to_base64(*bytes)) == bytes);
  PICKET_CHECK(agent::from_base64(agent::to_base64(text)) == text);

  return check_quantity(text) || duration || time || bytes;
}

Inputs scalar_seeds() {
  return {"100m",
          "1.5Gi",
          "+12e-3",
          " 7Ei\n",
          "4.1Ki",
          "999999999999999999999999999999.9999",
          "1h30m0.5s",
          "500ms",
          "2025-01-31T12:00:00.25+01:00",
          "0000-01-01T00:00:00Z",
          "9999-12-31T23:59:59Z",
          "cGlj\na2V0IQ=="};
}

// Clocks go forward at the end of each season, and back at the end of the next.
constexpr std::chrono::days kSeason(182);

sched::Seconds changing_zone(WallTime time) {
  return std::chrono::hours(1 + time.time_since_epoch() / kSeason % 2);
}

bool check_schedule(std::string_view text) {
  const Result<sched::Schedule> schedule = sched::Schedule::parse(text);
  if (!schedule) return false;
  constexpr Duration kTick(1);
  for (const int season : {111, 112}) {
    const WallTime start(kSeason * season - std::chrono::minutes(50));
    const WallTime first = schedule->first_after(start, changing_zone);
    const WallTime second = schedule->first_after(first, changing_zone);
    PICKET_CHECK(start < first && first < second);
    // When it is asked makes no difference to when it comes.
    PICKET_CHECK(schedule->first_after(first - kTick, changing_zone) == first);
    PICKET_CHECK(schedule->first_after(second - kTick, changing_zone) == second);
    PICKET_CHECK(schedule->last_within(start, second, changing_zone) == second);
  }
  return true;
}

Inputs schedule_seeds() {
  return {"*/10 * * * *", "30 1,2 * * *",  "0 0 29 feb ?", "5-50/7 0-6 1,15 jan-jun sun-7",
          "@weekly",      "@every 1h30m5s"};
}

}  // namespace

const Target kQuantity{"quantity", check_scalar, scalar_seeds};
const Target kSchedule{"schedule", check_schedule, schedule_seeds};

}  // namespace picket::fuzz
