#include "platform/teardown.h"

#include <algorithm>

#include "platform/diagnosis.h"

namespace picket::platform {
namespace {

constexpr std::int64_t kMemoryNoise = 1 << 20;  // The kernel charges memory in batches.

}  // namespace

void Progress::note(const Census& census, Instant killed_at, Instant now) {
  const bool first = censuses_ == 0;
  censuses_ = std::min(censuses_ + 1, 2);
  const bool fewer = first || census.tasks < fewest_tasks_;
  const bool smaller = first || census.memory.value + kMemoryNoise <= least_memory_.value;
  if (fewer) fewest_tasks_ = census.tasks;
  if (smaller) least_memory_ = census.memory;
  if (fewer || smaller) advanced_at_ = first ? killed_at : now;
}

std::optional<Duration> Progress::stalled_for(Instant now) const {
  if (censuses_ < 2) return std::nullopt;
  return now - advanced_at_;
}

Result<Survey> survey(const Footprint& footprint, int signal, bool with_diagnosis) {
  Survey result{PICKET_TRY(signal != 0 ? signal_all(footprint, signal) : take_census(footprint))};
  if (with_diagnosis && !result.census.empty()) result.diagnosis = diagnose(result.census);
  return result;
}

}  // namespace picket::platform
