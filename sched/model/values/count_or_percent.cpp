#include "sched/model/values/count_or_percent.h"

#include <algorithm>

#include "base/text.h"
#include "sched/model/values/names.h"

namespace picket::sched {
namespace {

std::optional<std::int32_t> figure_in(const CountOrPercent& value) {
  return parse_integer<std::int32_t>(value.text.substr(0, value.text.size() - (is_percent(value) ? 1 : 0)));
}

}  // namespace

Result<> check_count_or_percent(const CountOrPercent& value, bool at_most_all) {
  const std::optional<std::int32_t> figure = figure_in(value);
  if (!figure || *figure < 0)
    return fail(in_quotes(value.text) + " must be a whole number of at least 0, or a percentage such as 25%");
  if (at_most_all && is_percent(value) && *figure > 100) return fail(value.text + " must not be above 100%");
  return {};
}

std::int32_t count_of(const CountOrPercent& value, std::int32_t all, Rounding rounding) {
  const std::int64_t figure = figure_in(value).value();
  const std::int64_t count =
      is_percent(value) ? (figure * all + (rounding == Rounding::kUp ? 99 : 0)) / 100 : figure;
  return static_cast<std::int32_t>(std::min<std::int64_t>(count, INT32_MAX / 2));  // Callers add to it.
}

}  // namespace picket::sched
