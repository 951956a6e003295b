#pragma once

#include "base/id.h"
#include "base/result.h"

namespace picket::sched {

// A number of pods, as "2", or a part of all pods, as "25%".
using CountOrPercent = Name<struct CountOrPercentTag>;

inline bool is_percent(const CountOrPercent& value) { return value.text.ends_with('%'); }
Result<> check_count_or_percent(const CountOrPercent& value, bool at_most_all);

enum class Rounding : std::uint8_t { kDown, kUp };
// The value must have passed the check.
std::int32_t count_of(const CountOrPercent& value, std::int32_t all, Rounding rounding);
inline bool is_zero(const CountOrPercent& value) { return count_of(value, 1, Rounding::kUp) == 0; }

}  // namespace picket::sched
