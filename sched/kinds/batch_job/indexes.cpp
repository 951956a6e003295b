#include "sched/kinds/batch_job/indexes.h"

#include "base/text.h"
#include "sched/model/values/names.h"

namespace picket::sched {

std::string indexes_text(const IndexSet& indexes) {
  std::string text;
  for (const IndexRange& range : indexes.ranges) {
    const std::int32_t last = range.end - 1;
    text += fmt::format("{}{}", text.empty() ? "" : ",", range.begin);
    if (last > range.begin) text += fmt::format("{}{}", last == range.begin + 1 ? ',' : '-', last);
  }
  return text;
}

Result<IndexSet> parse_indexes(std::string_view text, std::int32_t end) {
  IndexSet indexes;
  std::int32_t previous = -1;
  for (const std::string_view interval : split(text, ',')) {
    const std::size_t dash = interval.find('-');
    const bool is_range = dash != std::string_view::npos;
    const std::optional<std::int32_t> first = parse_integer<std::int32_t>(interval.substr(0, dash));
    const std::optional<std::int32_t> last =
        is_range ? parse_integer<std::int32_t>(interval.substr(dash + 1)) : first;
    if (!first || !last) return fail(in_quotes(interval) + " is neither an index nor a range such as 2-5");
    if (*first <= previous || (is_range && *last <= *first))
      return fail("the indexes must ascend, at " + in_quotes(interval));
    if (*last >= end) return fail(fmt::format("index {} is not below completions, which is {}", *last, end));
    indexes.insert(*first, *last + 1);
    previous = *last;
  }
  if (indexes.ranges.empty()) return fail("must list at least one index");
  return indexes;
}

}  // namespace picket::sched
