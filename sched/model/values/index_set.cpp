#include "sched/model/values/index_set.h"

#include <algorithm>

namespace picket::sched {

void IndexSet::insert(std::int32_t begin, std::int32_t end) {
  const auto first = std::ranges::lower_bound(ranges, begin, {}, &IndexRange::end);
  const auto last = std::ranges::upper_bound(ranges, end, {}, &IndexRange::begin);
  if (first == last) {
    ranges.insert(first, {begin, end});
    return;
  }
  first->begin = std::min(begin, first->begin);
  first->end = std::max(end, std::prev(last)->end);
  ranges.erase(std::next(first), last);
}

void IndexSet::erase(std::int32_t index) {
  const auto range = std::ranges::upper_bound(ranges, index, {}, &IndexRange::end);
  if (range == ranges.end() || range->begin > index) return;
  if (range->begin == index) {
    if (++range->begin == range->end) ranges.erase(range);
    return;
  }
  const IndexRange rest{index + 1, range->end};
  range->end = index;
  if (rest.begin < rest.end) ranges.insert(std::next(range), rest);
}

IndexSet IndexSet::without(const IndexSet& others) const {
  IndexSet rest{.unread = unread};
  for (IndexRange range : ranges) {
    auto other = std::ranges::upper_bound(others.ranges, range.begin, {}, &IndexRange::end);
    for (; other != others.ranges.end() && other->begin < range.end; ++other) {
      if (range.begin < other->begin) rest.ranges.push_back({range.begin, other->begin});
      range.begin = other->end;
    }
    if (range.begin < range.end) rest.ranges.push_back(std::move(range));
  }
  return rest;
}

std::int32_t IndexSet::first_missing() const {
  return ranges.empty() || ranges.front().begin > 0 ? 0 : ranges.front().end;
}

std::int32_t IndexSet::size() const {
  std::int32_t count = 0;
  for (const IndexRange& range : ranges) count += range.end - range.begin;
  return count;
}

}  // namespace picket::sched
