#include "sched/model/pod/exit_reasons.h"

#include <algorithm>

#include "base/text.h"

namespace picket::sched {

std::string ending_of(const ContainerTerminated& end) {
  std::string text = fmt::format("exit code {}", end.exit_code);
  if (!end.reason.empty() && end.reason != "Error" && end.reason != "Completed") text += ", " + end.reason;
  return end.message.empty() ? text : fmt::format("{}: {}", text, end.message);
}

std::string cause_of_failure(const PodStatus& status) {
  std::vector<std::string> causes;
  if (!status.message.empty()) causes.push_back(status.message);
  for (const auto* list : {&status.init_containers, &status.containers}) {
    for (const ContainerStatus& each : *list) {
      const std::optional<ContainerTerminated>& end = each.state.terminated;
      if (end && end->exit_code != 0)
        causes.push_back(fmt::format("container {} ended with {}", each.name, ending_of(*end)));
    }
  }
  return causes.empty() ? status.reason : join(causes, "; ");
}

std::string cause_of_backoff(const PodStatus& status) {
  for (const auto* list : {&status.init_containers, &status.containers}) {
    for (const ContainerStatus& each : *list) {
      const std::optional<ContainerTerminated>& end = each.last_state.terminated;
      if (each.state.waiting && end)
        return fmt::format("container {} waits to be restarted after {}", each.name, ending_of(*end));
    }
  }
  return {};
}

std::vector<std::string> reruns_of(const PodStatus& status) {
  std::vector<std::string> sentences = container_restarts_of(status);
  if (!status.rerun_cause.empty())
    sentences.insert(sentences.begin(), "this pod is a rerun: " + status.rerun_cause);
  return sentences;
}

std::vector<std::string> container_restarts_of(const PodStatus& status) {
  std::vector<std::string> sentences;
  for (const auto* list : {&status.init_containers, &status.containers}) {
    for (const ContainerStatus& each : *list) {
      // While it waits for a restart, its last state is the cause of the next one.
      if (each.restarts == 0 || each.state.waiting) continue;
      const std::optional<ContainerTerminated>& end = each.last_state.terminated;
      sentences.push_back(fmt::format("restart {} of container {}{}", each.restarts, each.name,
                                      end ? ", after " + ending_of(*end) : std::string()));
    }
  }
  return sentences;
}

std::vector<ContainerStatus> statuses_of(const Pod& pod, InitContainers which) {
  std::vector<ContainerStatus> all;
  for (std::size_t i = 0; i < std::min(pod.status.init_containers.size(), pod.spec.init_containers.size());
       ++i) {
    if (is_sidecar(pod.spec.init_containers[i]) == (which == InitContainers::kSidecars))
      all.push_back(pod.status.init_containers[i]);
  }
  all.insert(all.end(), pod.status.containers.begin(), pod.status.containers.end());
  return all;
}

std::string culprit_of(const Teardown& teardown) {
  std::string text(name_of(teardown.cause));
  if (teardown.processes.empty()) return text;
  const StuckProcess& process = teardown.processes.front();
  text += fmt::format(": pid {} ({})", process.pid, process.comm);
  if (process.thread) text += fmt::format(", thread {}", *process.thread);
  text += ", state " + process.state;
  if (!process.wchan.empty() && process.wchan != "0") text += " in " + process.wchan;
  if (process.held_by)
    text += fmt::format(", held by pid {} ({})", process.held_by->pid, process.held_by->comm);
  if (teardown.processes.size() > 1) text += fmt::format(", and {} more", teardown.processes.size() - 1);
  return text;
}

}  // namespace picket::sched
