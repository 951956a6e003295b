#include "sched/endings.h"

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

}  // namespace picket::sched
