#include "sched/placement/skew.h"

#include <algorithm>

namespace picket::sched {

Skew::Skew(const Trial& trial, const Demand& demand) {
  for (const Rules::Evenness& limit : demand.rules.even) {
    if (!limit.max_skew) continue;
    Census& census = censuses_.emplace_back(Census{&limit, limit.pods.matches(demand.identity)});
    for (const auto& [name, node] : trial.ledger().nodes()) {
      if (!misfit_of(name, node, demand))
        census.counts.insert(census.pods[name] = trial.count_on(name, limit.pods));
    }
  }
}

const Rules::Evenness* Skew::limit_on(const NodeName& name) const {
  for (const Census& census : censuses_) {
    if (census.skew_on(name) + (census.counts_itself ? 1 : 0) > *census.limit->max_skew) return census.limit;
  }
  return nullptr;
}

bool Skew::holds_on(const NodeName& name) const {
  return std::ranges::all_of(
      censuses_, [&](const Census& census) { return census.skew_on(name) <= *census.limit->max_skew; });
}

bool Skew::add(const NodeName& name) {
  bool raised = false;
  for (Census& census : censuses_) {
    if (!census.counts_itself) continue;
    const std::int64_t least = *census.counts.begin();
    std::int64_t& count = census.pods.at(name);
    census.counts.erase(census.counts.find(count));
    census.counts.insert(++count);
    raised = raised || *census.counts.begin() > least;
  }
  return raised;
}

}  // namespace picket::sched
