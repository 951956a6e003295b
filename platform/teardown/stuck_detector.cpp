#include "platform/teardown/stuck_detector.h"

#include <algorithm>

namespace picket::platform {
namespace {

constexpr std::int64_t kMemoryNoise = 1 << 20;  // The kernel charges memory in batches.

}  // namespace

void StuckDetector::note(const ProcessListing& listing, Instant killed_at, Instant now) {
  const bool first = listings_ == 0;
  listings_ = std::min(listings_ + 1, 2);
  const bool fewer = first || listing.tasks < fewest_tasks_;
  const bool smaller = first || listing.memory.value + kMemoryNoise <= least_memory_.value;
  if (fewer) fewest_tasks_ = listing.tasks;
  if (smaller) least_memory_ = listing.memory;
  if (first) first_at_ = now;
  if (fewer || smaller) advanced_at_ = first ? killed_at : now;
  waits_on_busy_node_ = listing.waits_on_busy_node && now - first_at_ < kBusyNodeWaitLimit;
  if (waits_on_busy_node_) advanced_at_ = now;
}

std::optional<Duration> StuckDetector::stalled_for(Instant now) const {
  if (listings_ < 2) return std::nullopt;
  return now - advanced_at_;
}

}  // namespace picket::platform
