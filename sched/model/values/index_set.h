#pragma once

#include <cstdint>
#include <vector>

#include "base/schema.h"

namespace picket::sched {

struct IndexRange {
  std::int32_t begin = 0;
  std::int32_t end = 0;  // One past the last.
  Unread unread;

  bool operator==(const IndexRange&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.begin);
    visit.internal(2, self.end);
  }
};

// Replica indexes, which come in long runs.
struct IndexSet {
  std::vector<IndexRange> ranges;  // In order, with a gap after each.
  Unread unread;

  void insert(std::int32_t begin, std::int32_t end);
  void insert(std::int32_t index) { insert(index, index + 1); }
  void erase(std::int32_t index);
  [[nodiscard]] IndexSet without(const IndexSet& others) const;
  [[nodiscard]] std::int32_t first_missing() const;
  [[nodiscard]] std::int32_t size() const;

  bool operator==(const IndexSet&) const = default;
  static void fields(auto& self, auto& visit) { visit.internal(1, self.ranges); }
};

}  // namespace picket::sched
