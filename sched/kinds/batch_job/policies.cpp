#include "sched/kinds/batch_job/policies.h"

#include <algorithm>

#include "sched/kinds/batch_job/indexes.h"

namespace picket::sched {
namespace {

// Null if no container matches. One that exited with 0 never does.
const ContainerStatus* matching_container(const ExitCodeRequirement& wanted, const PodStatus& status) {
  for (const auto* list : {&status.containers, &status.init_containers}) {
    for (const ContainerStatus& container : *list) {
      const std::optional<ContainerTerminated>& end = container.state.terminated;
      if (!end || end->exit_code == 0 || (!wanted.container.empty() && wanted.container != container.name))
        continue;
      if (std::ranges::binary_search(wanted.values, end->exit_code) == (wanted.test == ExitCodeTest::kIn))
        return &container;
    }
  }
  return nullptr;
}

// What about the pod matches the rule, in Kubernetes' words. Empty if nothing does.
std::string match_of(const FailureRule& rule, const Pod& pod) {
  const Metadata& metadata = pod.metadata;
  if (const ContainerStatus* container =
          rule.exit_codes ? matching_container(*rule.exit_codes, pod.status) : nullptr) {
    return fmt::format("Container {} for pod {}/{} failed with exit code {}", container->name,
                       metadata.name_space, metadata.name, container->state.terminated->exit_code);
  }
  for (const ConditionPattern& pattern : rule.conditions) {
    const auto found = std::ranges::find(pod.status.conditions, pattern.type, &Condition::type);
    if (found != pod.status.conditions.end() && found->status == pattern.status)
      return fmt::format("Pod {}/{} has condition {}", metadata.name_space, metadata.name, pattern.type);
  }
  return {};
}

}  // namespace

FailureVerdict judge_failure(const BatchJobSpec& spec, const Pod& pod) {
  for (std::size_t i = 0; spec.failure_policy && i < spec.failure_policy->rules.size(); ++i) {
    const FailureRule& rule = spec.failure_policy->rules[i];
    if (const std::string match = match_of(rule, pod); !match.empty())
      return {rule.action.value(),
              fmt::format("{} matching {} rule at index {}", match, name_of(*rule.action), i)};
  }
  return {};
}

std::optional<std::size_t> met_success_rule(const BatchJobSpec& spec, const IndexSet& completed) {
  for (std::size_t i = 0; spec.success_policy && i < spec.success_policy->rules.size(); ++i) {
    const SuccessRule& rule = spec.success_policy->rules[i];
    const IndexSet listed = rule.indexes ? parse_indexes(*rule.indexes, INT32_MAX).value() : completed;
    if (listed.size() - listed.without(completed).size() >= rule.count.value_or(listed.size())) return i;
  }
  return std::nullopt;
}

Seconds backoff_of(const Retry& retry) {
  const std::int64_t doublings =
      std::clamp<std::int64_t>(std::int64_t{retry.failures} + retry.ignored_failures - 1, 0, 6);
  return std::min(Seconds(10 << doublings), Seconds(600));
}

}  // namespace picket::sched
