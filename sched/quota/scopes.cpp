#include "sched/quota/scopes.h"

#include <algorithm>

namespace picket::sched {
namespace {

bool claims_cpu_or_memory(const Container& container) {
  const auto claims = [](const auto& each) {
    return (each.first.text == "cpu" || each.first.text == "memory") && each.second != Quantity();
  };
  return std::ranges::any_of(container.resources.requests, claims) ||
         std::ranges::any_of(container.resources.limits, claims);
}

bool meets_scope(const ScopeRequirement& requirement, const ScopeTraits& pod) {
  switch (requirement.scope) {
    case QuotaScope::kTerminating:
      return pod.terminating;
    case QuotaScope::kNotTerminating:
      return !pod.terminating;
    case QuotaScope::kBestEffort:
      return pod.best_effort;
    case QuotaScope::kNotBestEffort:
      return !pod.best_effort;
    case QuotaScope::kCrossNamespacePodAffinity:
      return pod.crosses_namespaces;
    case QuotaScope::kPriorityClass: {
      Labels labels;
      if (!pod.priority_class.empty()) labels["class"] = pod.priority_class.text;
      return matches(Selector{{"class", requirement.test, requirement.values}}, labels);
    }
  }
  return false;
}

}  // namespace

ScopeTraits ScopeTraits::of(const PodSpec& spec) {
  const auto crosses = [](const PodTerm& term) { return !term.name_spaces.empty(); };
  return {.terminating = spec.run_limit.has_value(),
          .best_effort = std::ranges::none_of(spec.containers, claims_cpu_or_memory) &&
                         std::ranges::none_of(spec.init_containers, claims_cpu_or_memory),
          .crosses_namespaces = spec.affinity.has_pod_term(crosses),
          .priority_class = spec.priority_class};
}

Scopes scopes_of(const QuotaSpec& spec) {
  Scopes scopes = spec.scope_selector.expressions;
  for (const QuotaScope scope : spec.scopes) scopes.push_back({scope});
  return scopes;
}

bool within(const Scopes& scopes, const ScopeTraits& pod) {
  return std::ranges::all_of(scopes, [&](const ScopeRequirement& each) { return meets_scope(each, pod); });
}

}  // namespace picket::sched
