#include "sched/kinds/cron_job/schedule.h"

#include <algorithm>

#include "base/text.h"
#include "sched/model/values/names.h"

namespace picket::sched {
namespace {

namespace chrono = std::chrono;

struct ScheduleField {
  std::string_view name;
  unsigned least;
  unsigned most;
  std::string_view words;  // For the values from `least` on.
};

constexpr std::array kScheduleFields = {
    ScheduleField{"minute", 0, 59},
    ScheduleField{"hour", 0, 23},
    ScheduleField{"day of the month", 1, 31},
    ScheduleField{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
    ScheduleField{"day of the week", 0, 7, "sun mon tue wed thu fri sat"},
};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kMacros = {{
    {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
    {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"},
    {"@daily", "0 0 * * *"},
    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
}};

constexpr std::size_t kScheduleLengthMax = 1024;
constexpr Seconds kIntervalMax = chrono::days(366);

Result<unsigned> parse_value(std::string_view text, const ScheduleField& field) {
  const std::vector<std::string_view> words = split(field.words, ' ');
  if (const auto word = std::ranges::find(words, text); word != words.end())
    return field.least + static_cast<unsigned>(word - words.begin());
  const std::optional<unsigned> number = parse_integer<unsigned>(text);
  if (number && *number >= field.least && *number <= field.most) return *number;
  return fail(fmt::format("the {} {} must be between {} and {}", field.name, in_quotes(text), field.least,
                          field.most));
}

// "*", "5", "1-5", and each with a step, as in "*/10".
Result<> add_range(std::string_view text, const ScheduleField& field, std::bitset<64>& values) {
  const std::size_t slash = text.find('/');
  const std::string_view range = text.substr(0, slash);
  const bool stepped = slash != std::string_view::npos;
  const unsigned step = stepped ? parse_integer<std::uint16_t>(text.substr(slash + 1)).value_or(0) : 1U;
  if (step == 0) return fail(fmt::format("the step in {} must be a positive number", in_quotes(text)));

  unsigned first = field.least;
  unsigned last = field.most;
  if (range != "*" && range != "?") {
    const std::size_t dash = range.find('-');
    first = PICKET_TRY(parse_value(range.substr(0, dash), field));
    if (dash != std::string_view::npos) {
      last = PICKET_TRY(parse_value(range.substr(dash + 1), field));
    } else {
      // Sunday is 7 only where it is written so.
      last = stepped ? std::max(first, field.most == 7 ? 6U : field.most) : first;
    }
  }
  if (first > last) return fail(fmt::format("the range {} runs backwards", in_quotes(range)));
  for (unsigned value = first; value <= last; value += step) values.set(value);
  return {};
}

bool is_unrestricted(std::string_view field) {
  return std::ranges::any_of(
      split(field, ','), [](std::string_view each) { return each == "*" || each == "?" || each == "*/1"; });
}

Result<Seconds> parse_interval(std::string_view text) {
  Seconds sum{0};
  for (const auto& [letter, unit] : {std::pair{'h', 3600}, std::pair{'m', 60}, std::pair{'s', 1}}) {
    const std::size_t end = text.find(letter);
    const std::optional<std::uint32_t> count = parse_integer<std::uint32_t>(text.substr(0, end));
    if (end == std::string_view::npos || !count) continue;
    sum += Seconds(unit) * *count;
    text.remove_prefix(end + 1);
  }
  if (text.empty() && sum > Seconds(0) && sum <= kIntervalMax) return sum;
  return fail("@every takes whole hours, minutes and seconds, from 1s up to a year, as in @every 1h30m");
}

}  // namespace

Result<Schedule> Schedule::parse(std::string_view text) {
  if (text.size() > kScheduleLengthMax)
    return fail(fmt::format("must have at most {} characters", kScheduleLengthMax));
  std::string plain = lower(trim(text));
  std::ranges::replace(plain, '\t', ' ');
  if (plain.starts_with("tz=") || plain.starts_with("cron_tz="))
    return fail("give the zone in spec.timeZone");
  if (!plain.starts_with('@')) return parse_fields(plain);

  if (constexpr std::string_view kEvery = "@every"; plain.starts_with(kEvery)) {
    Schedule schedule;
    schedule.interval_ = PICKET_TRY(parse_interval(trim(std::string_view(plain).substr(kEvery.size()))));
    return schedule;
  }
  for (const auto& [macro, fields] : kMacros) {
    if (plain == macro) return parse_fields(fields);
  }
  return fail(in_quotes(text) + " is not one of @yearly, @monthly, @weekly, @daily, @hourly and @every");
}

Result<Schedule> Schedule::parse_fields(std::string_view text) {
  std::vector<std::string_view> fields = split(text, ' ');
  std::erase(fields, "");
  if (fields.size() != kScheduleFields.size()) {
    return fail(fmt::format(
        "{} must have five fields: minute, hour, day of the month, month, day of the week", in_quotes(text)));
  }
  Schedule schedule;
  const std::array sets = {&schedule.minutes_, &schedule.hours_, &schedule.days_, &schedule.months_,
                           &schedule.weekdays_};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    for (const std::string_view range : split(fields[i], ','))
      PICKET_TRY(add_range(range, kScheduleFields.at(i), *sets.at(i)));
  }
  if (schedule.weekdays_[7]) schedule.weekdays_.set(0);
  schedule.either_day_ = !is_unrestricted(fields[2]) && !is_unrestricted(fields[4]);

  // A leap year has every date and every weekday of every month.
  constexpr chrono::local_days kLeapYear(chrono::year(2024) / 1 / 1);
  for (int day = 0; day < 366; ++day) {
    if (schedule.has_day(kLeapYear + chrono::days(day))) return schedule;
  }
  return fail(in_quotes(text) + " never comes: none of its months has such a day");
}

bool Schedule::has_day(chrono::local_days day) const {
  const chrono::year_month_day date(day);
  const bool by_date = days_[unsigned{date.day()}];
  const bool by_weekday = weekdays_[chrono::weekday(day).c_encoding()];
  return months_[unsigned{date.month()}] && (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

Schedule::LocalTime Schedule::first_reading_after(LocalTime time) const {
  time += chrono::minutes(1);
  while (true) {
    const chrono::local_days day = chrono::floor<chrono::days>(time);
    const auto minute = static_cast<std::size_t>((time - day).count());
    if (!has_day(day)) {
      time = day + chrono::days(1);
    } else if (!hours_[minute / 60]) {
      time = chrono::floor<chrono::hours>(time) + chrono::hours(1);
    } else if (!minutes_[minute % 60]) {
      time += chrono::minutes(1);
    } else {
      return time;
    }
  }
}

// Where clocks change, a reading comes twice or never. A schedule for every hour goes by the readings as they
// come. Any other has each reading once: the first time, or when it would have come without the change.
WallTime Schedule::first_after(WallTime time, const Zone& zone) const {
  if (interval_ != Seconds(0)) return time - time.time_since_epoch() % interval_ + interval_;
  constexpr chrono::days kNear(1);  // More than any offset, and less than the time between two changes.
  const bool every_hour = hours_.count() == 24;
  const Seconds least = std::min(zone(time - kNear), zone(time + kNear));
  LocalTime reading(chrono::floor<chrono::minutes>(time.time_since_epoch() + least));
  WallTime first = WallTime::max();
  while (true) {
    reading = first_reading_after(reading);
    const WallTime as_utc(reading.time_since_epoch());
    const Seconds before = zone(as_utc - kNear);
    const Seconds after = zone(as_utc + kNear);
    if (as_utc - std::max(before, after) >= first) return first;
    const bool comes_before = zone(as_utc - before) == before;
    const bool comes_after = zone(as_utc - after) == after;
    const auto take = [&](Seconds offset) {
      if (as_utc - offset > time) first = std::min<WallTime>(first, as_utc - offset);
    };
    if (comes_before || (!every_hour && !comes_after)) take(before);
    if (comes_after && (every_hour || !comes_before)) take(after);
    if (before == after && first != WallTime::max()) return first;
  }
}

std::optional<WallTime> Schedule::last_within(WallTime from, WallTime to, const Zone& zone) const {
  WallTime last = first_after(from, zone);
  if (last > to) return std::nullopt;
  while (first_after(last, zone) <= to) {
    const WallTime middle = last + (to - last) / 2;
    const WallTime later = first_after(middle, zone);
    if (later <= to) {
      last = later;
    } else {
      to = middle;
    }
  }
  return last;
}

std::string time_text(WallTime time, Seconds offset) {
  const auto day = chrono::floor<chrono::days>(time + offset);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time + offset - day);
  const chrono::hh_mm_ss ahead(offset);
  const std::string suffix = fmt::format("{}{:02}:{:02}", ahead.is_negative() ? '-' : '+',
                                         ahead.hours().count(), ahead.minutes().count());
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()}, clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count(), offset == Seconds(0) ? "Z" : suffix);
}

}  // namespace picket::sched
