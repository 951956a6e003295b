#pragma once

#include <cstdint>
#include <optional>

#include "platform/spec/pod.h"
#include "platform/teardown/process_listing.h"

namespace picket::platform {

// For this long after SIGKILL, a pod that waits for a CPU or a kernel lock counts as exiting. There is a
// limit because a task can also spin in the kernel for ever.
constexpr Duration kBusyNodeWaitLimit{30'000};

// Tells a slow exit from a stuck one, for which the kernel has no flag. After SIGKILL, a pod makes progress
// while its tasks or its memory fall. It is stuck once it has stalled for --stuck-after.
class StuckDetector {
 public:
  // The clock starts at `killed_at`, when SIGKILL is known to have been sent.
  void note(const ProcessListing& listing, Instant killed_at, Instant now);
  // How long the pod has made no progress. Nothing until there are two listings to compare.
  [[nodiscard]] std::optional<Duration> stalled_for(Instant now) const;
  // Whether the last listing found the pod only delayed by a busy node.
  [[nodiscard]] bool waits_on_busy_node() const { return waits_on_busy_node_; }

 private:
  bool waits_on_busy_node_ = false;
  int listings_ = 0;
  std::int64_t fewest_tasks_ = 0;
  Bytes least_memory_;
  Instant first_at_;
  Instant advanced_at_;
};

}  // namespace picket::platform
