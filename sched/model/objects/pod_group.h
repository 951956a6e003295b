#pragma once

#include "sched/model/pod/priority.h"
#include "sched/model/pod/start_barrier.h"
#include "sched/model/values/metadata.h"
#include "sched/model/values/resources.h"

namespace picket::sched {

struct PodGroupSpec {
  std::int32_t min_member = 0;
  std::map<RoleName, std::int32_t> min_per_role;
  QueueName queue;
  ResourceList min_resources;  // Kept for display. Only pods are ever charged, so nothing counts twice.
  PriorityClassName priority_class;
  Unread unread;

  bool operator==(const PodGroupSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "minMember", self.min_member);
    visit(2, "minTaskMember", self.min_per_role);
    visit(3, "queue", self.queue);
    visit(4, "minResources", self.min_resources);
    visit(5, "priorityClassName", self.priority_class);
    visit.refused({"networkTopology", "subGroupPolicy"});
  }
};

enum class PodGroupPhase : std::uint8_t { kPending, kInqueue, kRunning, kUnknown, kCompleted };
constexpr auto names(PodGroupPhase) {
  return spellings("Pending", "Inqueue", "Running", "Unknown", "Completed");
}

// The fields that callers see are derived when the PodGroup is read.
struct PodGroupStatus {
  PodGroupPhase phase = PodGroupPhase::kPending;
  std::int32_t running = 0;
  std::int32_t succeeded = 0;
  std::int32_t failed = 0;
  std::vector<Condition> conditions;
  std::optional<StartBackoff> start_backoff;
  Rank rank;
  Unread unread;

  bool operator==(const PodGroupStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "phase", self.phase);
    visit(2, "running", self.running);
    visit(3, "succeeded", self.succeeded);
    visit(4, "failed", self.failed);
    visit(5, "conditions", self.conditions);
    visit.internal(6, self.start_backoff);
    visit.internal(7, self.rank);
  }
};

using PodGroup = Resource<PodGroupSpec, PodGroupStatus>;

}  // namespace picket::sched
