#include "agent/api/logs/pod_notices.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "sched/model/pod/exit_reasons.h"
#include "sched/quota/pod_requests.h"

namespace picket::agent {
namespace {

// By the scheduler or by its job, so how it died is no news.
bool was_stopped(const sched::Pod& pod) {
  return pod.status.eviction || sched::disruption_of(pod) != nullptr ||
         (pod.status.replica && pod.status.replica->retired);
}

}  // namespace

std::vector<sched::ContainerName> container_names(const sched::PodSpec& spec) {
  std::vector<sched::ContainerName> all;
  for (const auto* list : {&spec.init_containers, &spec.containers}) {
    for (const sched::Container& container : *list) all.push_back(container.name);
  }
  return all;
}

std::vector<sched::ContainerStatus> statuses_of(const sched::Pod& pod, InitContainers which) {
  std::vector<sched::ContainerStatus> all;
  for (std::size_t i = 0; i < std::min(pod.status.init_containers.size(), pod.spec.init_containers.size());
       ++i) {
    if (sched::is_sidecar(pod.spec.init_containers[i]) == (which == InitContainers::kSidecars))
      all.push_back(pod.status.init_containers[i]);
  }
  all.insert(all.end(), pod.status.containers.begin(), pod.status.containers.end());
  return all;
}

std::string source_of(const sched::Pod& pod, const sched::ContainerName& container) {
  return fmt::format("{}/{}", pod.metadata.name, container);
}

std::vector<LogFrame> notices_of(const sched::Pod& pod) {
  std::vector<LogFrame> notices;
  const auto add = [&](const sched::ContainerName& container, std::string text) {
    notices.push_back({FrameType::kNotice, source_of(pod, container), std::move(text)});
  };
  const sched::Condition* disruption = sched::disruption_of(pod);
  for (const sched::ContainerStatus& container : statuses_of(pod, InitContainers::kInit)) {
    if (was_stopped(pod)) break;
    const auto& ended =
        container.state.terminated ? container.state.terminated : container.last_state.terminated;
    if (ended && ended->reason == "OOMKilled") {
      add(container.name, "killed for want of memory (OOMKilled)");
    } else if (ended && !ended->message.empty()) {
      add(container.name, ended->message);
    } else if (ended && ended->signal.value_or(0) != 0) {
      const char* name = sigabbrev_np(*ended->signal);
      add(container.name, fmt::format("killed by signal {}{}", *ended->signal,
                                      name != nullptr ? fmt::format(" (SIG{})", name) : ""));
    }
  }
  if (pod.spec.containers.empty()) return notices;
  const sched::ContainerName& first = pod.spec.containers.front().name;
  if (disruption != nullptr) add(first, disruption->message);
  for (std::string& restart : sched::container_restarts_of(pod.status)) add(first, std::move(restart));
  for (const std::string& warning : pod.status.warnings) add(first, warning);
  if (pod.status.phase == sched::PodPhase::kFailed && !pod.status.message.empty())
    add(first, pod.status.message);
  if (pod.status.task == sched::TaskStatus::kUnknown)
    add(first, fmt::format("node {} is silent", pod.spec.node));
  if (pod.status.teardown) add(first, explain_stuck(*pod.status.teardown));
  return notices;
}

std::vector<LogFrame> early_failures(std::span<const sched::Object> pods) {
  std::vector<LogFrame> notices;
  bool others_run = false;
  for (const sched::Object& object : pods) {
    const auto& pod = object_cast<sched::Pod>(object);
    if (was_stopped(pod)) continue;
    others_run = others_run || !sched::has_outcome(pod);
    if (pod.status.phase != sched::PodPhase::kFailed) continue;
    for (const sched::ContainerStatus& container : statuses_of(pod, InitContainers::kInit)) {
      const auto& ended = container.state.terminated;
      if (!ended || ended->exit_code == 0) continue;
      notices.push_back({FrameType::kNotice, source_of(pod, container.name),
                         fmt::format("exited with status {} while other members run", ended->exit_code)});
    }
  }
  if (!others_run) notices.clear();
  return notices;
}

std::string interruption_of(const sched::VolcanoJob& job) {
  using enum sched::JobPhase;
  const sched::JobState& state = job.status.state;
  if (state.phase == kRestarting) return "the job restarts: " + state.message;
  if (sched::is_suspended(state.phase)) {
    return fmt::format("the job is suspended until `picket resume {}`{}", job.metadata.name,
                       state.reason == "Suspended" ? "" : ": " + state.message);
  }
  // Exit statuses tell of a plain failure.
  const bool gave_up = state.phase == kFailed && !state.message.empty() &&
                       (job.status.retries > 0 || state.reason != "PodFailed");
  if (!gave_up && state.phase != kTerminated) return {};
  return fmt::format("the job is {}: {}", name_of(state.phase), state.message);
}

int exit_status_of(const sched::VolcanoJob& job, std::span<const sched::Object> pods) {
  if (job.status.state.phase == sched::JobPhase::kCompleted) return 0;
  int highest = 1;
  for (const sched::Object& object : pods) {
    const auto& pod = object_cast<sched::Pod>(object);
    if (was_stopped(pod)) continue;
    for (const sched::ContainerStatus& container : statuses_of(pod, InitContainers::kInit)) {
      if (container.state.terminated) highest = std::max(highest, container.state.terminated->exit_code);
    }
  }
  return highest;
}

std::string culprit_of(const sched::Teardown& teardown) {
  std::string text(name_of(teardown.cause));
  if (teardown.processes.empty()) return text;
  const sched::StuckProcess& process = teardown.processes.front();
  text += fmt::format(": pid {} ({})", process.pid, process.comm);
  if (process.thread) text += fmt::format(", thread {}", *process.thread);
  text += ", state " + process.state;
  if (!process.wchan.empty() && process.wchan != "0") text += " in " + process.wchan;
  if (process.held_by)
    text += fmt::format(", held by pid {} ({})", process.held_by->pid, process.held_by->comm);
  if (teardown.processes.size() > 1) text += fmt::format(", and {} more", teardown.processes.size() - 1);
  return text;
}

std::string holdings_of(const sched::Held& held) {
  std::vector<std::string> parts;
  if (held.tasks) parts.push_back(fmt::format("{} task{}", *held.tasks, held.tasks == 1 ? "" : "s"));
  if (held.memory > sched::Quantity()) parts.push_back(held.memory->text() + " of memory");
  std::vector<std::string> room;
  for (const auto& [name, amount] : held.room) room.push_back(fmt::format("{}={}", name, amount.text()));
  if (!room.empty()) parts.push_back("room for " + join(room, ", "));
  return parts.empty() ? "" : "Still holds " + join(parts, "; ") + ".";
}

std::string explain_stuck(const sched::Teardown& teardown) {
  const std::string holdings = holdings_of(teardown.held);
  return fmt::format("stuck in teardown (ReleasingFailed). {}. {}{}", culprit_of(teardown),
                     holdings.empty() ? "" : holdings + " ", teardown.remedy);
}

}  // namespace picket::agent
