#include "sched/place/topology_spread.h"

#include <algorithm>

namespace picket::sched {

TopologySpread::TopologySpread(const Trial& trial, const PodRequirements& requirements) {
  for (const PlacementRules::SpreadConstraint& limit : requirements.rules.spread_constraints) {
    if (!limit.max_skew) continue;
    SpreadCounts& constraint =
        constraints_.emplace_back(SpreadCounts{&limit, limit.pods.matches(requirements.identity)});
    for (const auto& [name, node] : trial.accounts().nodes()) {
      const std::optional<std::string_view> domain = domain_of(name, node, limit.pods);
      if (!domain || failed_filter(name, node, requirements)) continue;
      constraint.domains[name] = *domain;
      constraint.pods[*domain] += trial.count_on(name, limit.pods);
    }
    for (const auto& [domain, count] : constraint.pods) constraint.counts.insert(count);
  }
}

bool TopologySpread::SpreadCounts::allows(const NodeName& name, std::int64_t more) const {
  const auto domain = domains.find(name);
  return domain != domains.end() && pods.at(domain->second) + more - *counts.begin() <= *limit->max_skew;
}

const PlacementRules::SpreadConstraint* TopologySpread::limit_on(const NodeName& name) const {
  for (const SpreadCounts& constraint : constraints_) {
    if (!constraint.allows(name, constraint.counts_itself ? 1 : 0)) return constraint.limit;
  }
  return nullptr;
}

bool TopologySpread::holds_on(const NodeName& name) const {
  return std::ranges::all_of(constraints_,
                             [&](const SpreadCounts& constraint) { return constraint.allows(name, 0); });
}

bool TopologySpread::add(const NodeName& name) {
  bool raised = false;
  for (SpreadCounts& constraint : constraints_) {
    if (!constraint.counts_itself) continue;
    const std::int64_t least = *constraint.counts.begin();
    std::int64_t& count = constraint.pods.at(constraint.domains.at(name));
    constraint.counts.erase(constraint.counts.find(count));
    constraint.counts.insert(++count);
    raised = raised || *constraint.counts.begin() > least;
  }
  return raised;
}

}  // namespace picket::sched
