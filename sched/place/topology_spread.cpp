#include "sched/place/topology_spread.h"

#include <algorithm>

namespace picket::sched {

TopologySpread::TopologySpread(const Trial& trial, const PodRequirements& requirements) {
  for (const PlacementRules::SpreadConstraint& limit : requirements.rules.spread_constraints) {
    if (!limit.max_skew) continue;
    SpreadCounts& constraint =
        constraints_.emplace_back(SpreadCounts{&limit, limit.pods.matches(requirements.identity)});
    for (const auto& [name, node] : trial.accounts().nodes()) {
      if (!failed_filter(name, node, requirements))
        constraint.counts.insert(constraint.pods[name] = trial.count_on(name, limit.pods));
    }
  }
}

const PlacementRules::SpreadConstraint* TopologySpread::limit_on(const NodeName& name) const {
  for (const SpreadCounts& constraint : constraints_) {
    if (constraint.skew_on(name) + (constraint.counts_itself ? 1 : 0) > *constraint.limit->max_skew)
      return constraint.limit;
  }
  return nullptr;
}

bool TopologySpread::holds_on(const NodeName& name) const {
  return std::ranges::all_of(constraints_, [&](const SpreadCounts& constraint) {
    return constraint.skew_on(name) <= *constraint.limit->max_skew;
  });
}

bool TopologySpread::add(const NodeName& name) {
  bool raised = false;
  for (SpreadCounts& constraint : constraints_) {
    if (!constraint.counts_itself) continue;
    const std::int64_t least = *constraint.counts.begin();
    std::int64_t& count = constraint.pods.at(name);
    constraint.counts.erase(constraint.counts.find(count));
    constraint.counts.insert(++count);
    raised = raised || *constraint.counts.begin() > least;
  }
  return raised;
}

}  // namespace picket::sched
