#pragma once

#include "sched/place/trial.h"

namespace picket::sched {

// A pod's limits on skew, as they stand in a trial. TopologySpread is measured among the nodes that the pod's
// other rules allow, whatever their room, so one that is down or cordoned does not hold the others back.
class TopologySpread {
 public:
  // It looks at every node, unless the pod has no such limit.
  TopologySpread(const Trial& trial, const PodRequirements& requirements);

  // These are for nodes that could take the pod. The limit that one more pod there would break, or null:
  [[nodiscard]] const PlacementRules::SpreadConstraint* limit_on(const NodeName& name) const;
  [[nodiscard]] bool admits(const NodeName& name) const { return limit_on(name) == nullptr; }
  // Whether the pods that are there already keep to the limits.
  [[nodiscard]] bool holds_on(const NodeName& name) const;
  // Counts one more. Returns whether that lets other nodes take more.
  bool add(const NodeName& name);

 private:
  struct SpreadCounts {
    const PlacementRules::SpreadConstraint* limit = nullptr;
    bool counts_itself = false;
    std::unordered_map<NodeName, std::int64_t> pods;
    std::multiset<std::int64_t> counts;

    [[nodiscard]] std::int64_t skew_on(const NodeName& name) const { return pods.at(name) - *counts.begin(); }
  };

  std::vector<SpreadCounts> constraints_;
};

}  // namespace picket::sched
