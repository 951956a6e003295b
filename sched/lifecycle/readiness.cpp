#include "sched/lifecycle/readiness.h"

#include <algorithm>

#include "base/text.h"

namespace picket::sched {
namespace {

// With Kubernetes' reasons.
Condition readiness_of(const Pod& pod) {
  const PodStatus& status = pod.status;
  if (status.phase == PodPhase::kSucceeded) return {.status = "False", .reason = "PodCompleted"};
  if (status.phase == PodPhase::kFailed) return {.status = "False", .reason = "PodFailed"};
  if (status.task == TaskStatus::kUnknown) return {.status = "False", .reason = "NodeNotReady"};
  if (status.task != TaskStatus::kRunning) return {.status = "False", .reason = "PodTerminating"};
  std::vector<std::string> unready;
  for (const auto* list : {&status.init_containers, &status.containers}) {
    for (const ContainerStatus& container : *list) {
      if (!container.ready) unready.push_back(container.name.text);
    }
  }
  if (unready.empty() && !status.containers.empty()) return {.status = "True"};
  return {.status = "False",
          .reason = "ContainersNotReady",
          .message = fmt::format("containers with unready status: [{}]", join(unready, " "))};
}

}  // namespace

void update_readiness(Pod& pod, WallTime now) {
  if (!has_started(pod)) return;
  const Condition wanted = readiness_of(pod);
  if (pod.status.managed && wanted.status != "True") pod.status.managed->available = false;
  std::vector<Condition>& conditions = pod.status.conditions;
  for (const char* type : {"Ready", "ContainersReady"}) {
    const auto found = std::ranges::find(conditions, type, &Condition::type);
    Condition& condition = found == conditions.end() ? conditions.emplace_back(Condition{type}) : *found;
    if (std::exchange(condition.status, wanted.status) != wanted.status) condition.since = now;
    condition.reason = wanted.reason;
    condition.message = wanted.message;
  }
}

}  // namespace picket::sched
