#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "platform/spec/pod.h"
#include "platform/teardown/process_listing.h"

// Signals a pod that should be gone, and asks the kernel what is left. Every call may block on /proc.
namespace picket::platform {

enum class CheckDepth : std::uint8_t {
  kLight,     // Takes no node-wide lock, for which a thousand pods would queue.
  kFull,      // Also thaws the pod, kills through its cgroup, and looks for zombies in all of /proc.
  kDiagnose,  // Also finds out why the processes are still there.
};

struct TeardownRequest {
  ProcessSelector selector;
  int signal = 0;  // Zero for none.
  CheckDepth depth = CheckDepth::kLight;
};

struct TeardownCheck {
  ProcessListing listing;
  std::optional<Diagnosis> diagnosis;
};

Result<TeardownCheck> check_teardown(const TeardownRequest& request);

// What is cheap to read about a stuck pod, and changes when the pod comes unstuck.
struct StuckFingerprint {
  std::optional<std::int64_t> tasks;
  std::vector<std::pair<char, std::int64_t>> processes;  // The state and the thread count of each.

  bool operator==(const StuckFingerprint&) const = default;
};

StuckFingerprint read_fingerprint(const PodCgroup& cgroup, const std::vector<Process>& processes);

// Frees the private memory of killed processes that cannot exit (Linux 5.15 and later). The call takes a lock
// that such a process may hold for ever.
void reclaim_memory(const std::vector<Process>& processes);

}  // namespace picket::platform
