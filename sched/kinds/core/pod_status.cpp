#include "sched/kinds/core/pod_status.h"

#include <algorithm>

namespace picket::sched {
namespace {

bool is_initialized(const Pod& pod) {
  return std::ranges::all_of(pod.spec.init_containers, [&](const Container& init) {
    const auto status = std::ranges::find(pod.status.init_containers, init.name, &ContainerStatus::name);
    if (status == pod.status.init_containers.end()) return false;
    const std::optional<ContainerTerminated>& end = status->state.terminated;
    return is_sidecar(init) ? status->started || end : end && end->exit_code == 0;
  });
}

void complete_containers(const std::vector<Container>& specs, bool silent,
                         std::vector<ContainerStatus>& all) {
  for (ContainerStatus& status : all) {
    const auto spec = std::ranges::find(specs, status.name, &Container::name);
    if (spec != specs.end()) status.image = spec->image;
    status.ready &= !silent;
  }
}

}  // namespace

void complete_status(Pod& pod) {
  PodStatus& status = pod.status;
  complete_containers(pod.spec.init_containers, status.task == TaskStatus::kUnknown, status.init_containers);
  complete_containers(pod.spec.containers, status.task == TaskStatus::kUnknown, status.containers);

  const auto add = [&](const char* type, bool holds, const char* reason, std::string message = {}) {
    if (std::ranges::count(status.conditions, type, &Condition::type) > 0) return;
    status.conditions.push_back({type, holds ? "True" : "False", holds ? "" : reason, std::move(message),
                                 holds && status.started_at ? status.started_at : pod.metadata.created_at});
  };
  if (is_unplaced(pod)) return add("PodScheduled", false, "Unschedulable", status.message);
  add("Ready", false, "ContainersNotReady");
  add("ContainersReady", false, "ContainersNotReady");
  add("Initialized", is_initialized(pod), "ContainersNotInitialized");
  add("PodReadyToStartContainers", has_started(pod) && !is_gone(pod), "");
  add("PodScheduled", !pod.spec.node.empty(), "Unschedulable");
}

}  // namespace picket::sched
