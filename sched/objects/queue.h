#pragma once

#include "sched/objects/meta.h"
#include "sched/resources.h"

namespace picket::sched {

struct QueueSpec {
  std::int32_t weight = 1;
  bool reclaimable = true;
  Unread unread;

  bool operator==(const QueueSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "weight", self.weight);
    visit(2, "reclaimable", self.reclaimable);
    visit.skipped({"dequeueStrategy", "type"});
    visit.refused(
        {"affinity", "capability", "deserved", "extendClusters", "guarantee", "parent", "priority"});
  }
};

enum class QueueState : std::uint8_t { kOpen, kClosing, kClosed };
constexpr auto names(QueueState) { return spellings("Open", "Closing", "Closed"); }

struct QueueStatus {
  QueueState state = QueueState::kOpen;
  ResourceList allocated;  // Derived when it is read.
  Unread unread;

  bool operator==(const QueueStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "state", self.state);
    visit(2, "allocated", self.allocated);
  }
};

using Queue = Resource<QueueSpec, QueueStatus>;

}  // namespace picket::sched
