#include "sched/lifecycle/pod_phase.h"

#include <algorithm>

namespace picket::sched {
namespace {

bool has_had_a_run(const ContainerStatus& container) {
  return container.state.running || container.state.terminated || container.last_state.terminated;
}

bool has_ended_badly(const ContainerStatus& container) {
  return container.state.terminated && container.state.terminated->exit_code != 0;
}

// How a sidecar ends says nothing of its pod.
bool failed_to_initialise(const Pod& pod) {
  const std::vector<ContainerStatus>& statuses = pod.status.init_containers;
  for (std::size_t i = 0; i < std::min(statuses.size(), pod.spec.init_containers.size()); ++i) {
    if (!pod.spec.init_containers[i].restart_policy && has_ended_badly(statuses[i])) return true;
  }
  return false;
}

std::optional<PodPhase> outcome_of(const Pod& pod) {
  if (failed_to_initialise(pod)) return PodPhase::kFailed;
  const std::vector<ContainerStatus>& containers = pod.status.containers;
  const auto ended = [](const ContainerStatus& each) { return each.state.terminated.has_value(); };
  if (containers.size() < pod.spec.containers.size() || !std::ranges::all_of(containers, ended))
    return std::nullopt;
  return std::ranges::any_of(containers, has_ended_badly) ? PodPhase::kFailed : PodPhase::kSucceeded;
}

bool is_initialising(const PodStatus& status) {
  return !status.init_containers.empty() && std::ranges::none_of(status.containers, has_had_a_run);
}

void mark_failed(PodStatus& status, std::string reason, std::string message) {
  status.phase = PodPhase::kFailed;
  status.reason = std::move(reason);
  status.message = std::move(message);
}

}  // namespace

bool shows_a_start(const Report& report) {
  return report.stage == Stage::kRunning || report.deadline_exceeded || !report.evicted.empty() ||
         std::ranges::any_of(report.containers, has_had_a_run) ||
         std::ranges::any_of(report.init_containers, has_had_a_run);
}

void update_phase(Pod& pod, const Report& report) {
  if (has_outcome(pod)) return;
  PodStatus& status = pod.status;
  const std::optional<PodPhase> outcome = report.stage >= Stage::kReleasing ? outcome_of(pod) : std::nullopt;
  const bool over = report.stage == Stage::kPrepareFailed || report.stage >= Stage::kStuck;
  if (!report.evicted.empty() && (outcome || over)) {
    mark_failed(status, "Evicted", report.evicted);
  } else if (report.deadline_exceeded && (outcome || over)) {
    mark_failed(status, "DeadlineExceeded",
                fmt::format("it reached its run limit of {}s (activeDeadlineSeconds)",
                            pod.spec.run_limit.value_or(Seconds(0)).count()));
  } else if (outcome) {
    status.phase = *outcome;
  } else if (over && !is_deleted(pod)) {
    mark_failed(status, report.stage == Stage::kPrepareFailed ? "StartError" : "ContainerStatusUnknown",
                report.message.empty() ? "its node saw no exit status" : report.message);
  } else {
    status.phase = has_started(pod) && !is_initialising(status) ? PodPhase::kRunning : PodPhase::kPending;
  }
}

}  // namespace picket::sched
