#pragma once

#include "sched/model/pod/priority.h"
#include "sched/model/values/metadata.h"
#include "sched/model/values/resources.h"

namespace picket::sched {

struct Guarantee {
  ResourceList amounts;
  Unread unread;

  bool operator==(const Guarantee&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "resource", self.amounts); }
};

// Whether a gang may start while one before it in the queue cannot.
enum class DequeueStrategy : std::uint8_t { kTraverse, kFifo };
constexpr auto names(DequeueStrategy) { return spellings("traverse", "fifo"); }

struct QueueSpec {
  std::int32_t weight = 1;
  bool reclaimable = true;
  ResourceList capability;  // A hard cap.
  Guarantee guarantee;      // Withheld from other queues.
  ResourceList deserved;    // In place of a share by weight.
  Priority priority;
  std::optional<DequeueStrategy> dequeue_strategy;
  Unread unread;

  bool operator==(const QueueSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "weight", self.weight);
    visit(2, "reclaimable", self.reclaimable);
    visit(3, "capability", self.capability);
    visit(4, "guarantee", self.guarantee);
    visit(5, "deserved", self.deserved);
    visit(6, "priority", self.priority);
    visit(7, "dequeueStrategy", self.dequeue_strategy);
    visit.skipped({"type"});
    visit.refused({"affinity", "extendClusters", "parent"});
  }
};

enum class QueueState : std::uint8_t { kOpen, kClosing, kClosed };
constexpr auto names(QueueState) { return spellings("Open", "Closing", "Closed"); }

struct QueueStatus {
  // The one part of a status that a caller may write. A write that omits it keeps it.
  std::optional<QueueState> state;
  ResourceList allocated;  // This and `deserved` are derived when the queue is read.
  ResourceList deserved;
  Unread unread;

  bool operator==(const QueueStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "state", self.state);
    visit(2, "allocated", self.allocated);
    visit(3, "deserved", self.deserved);
    visit.skipped({"completed", "inqueue", "pending", "reservation", "running", "unknown"});
  }
};

using Queue = Resource<QueueSpec, QueueStatus>;

inline bool is_open(const Queue& queue) {
  return queue.status.state.value_or(QueueState::kOpen) == QueueState::kOpen;
}

}  // namespace picket::sched
