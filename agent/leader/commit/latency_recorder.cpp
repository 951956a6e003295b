#include "agent/leader/commit/latency_recorder.h"

namespace picket::agent {
namespace {

// The time for which a pod waits on the tasks that it depends on is theirs.
bool is_on_its_way(const sched::Pod* pod) {
  return pod != nullptr && pod->status.task == sched::TaskStatus::kBound && !sched::has_started(*pod) &&
         !sched::is_gated(*pod);
}

}  // namespace

void LatencyRecorder::proposed(const std::vector<sched::Change>& changes, Instant now) {
  proposed_at_ = now;
  for (const sched::Change& change : changes) {
    const auto* before = object_cast<sched::Pod>(change.before.get());
    const auto* after = object_cast<sched::Pod>(change.after.get());
    if (is_on_its_way(after)) {
      if (!is_on_its_way(before)) placed_at_[after->metadata.created_in] = now;
    } else if (is_on_its_way(before)) {
      const auto placed = placed_at_.extract(before->metadata.created_in);
      if (placed && after != nullptr && sched::has_started(*after))
        latencies_.start.add(now - placed.mapped());
    }
  }
}

}  // namespace picket::agent
