#pragma once

#include "sched/place/trial.h"

namespace picket::sched {

// A pod's maxSkew constraints, evaluated on a trial. Skew is measured among the nodes that pass the pod's
// filters, full or not, so a node that is down or cordoned does not block the others.
class TopologySpread {
 public:
  // Visits every node, unless the pod has no maxSkew.
  TopologySpread(const Trial& trial, const PodRequirements& requirements);

  // The constraint that one more pod on this node would violate, or whose topologyKey the node lacks, or
  // null. Here and below, the node must pass the pod's filters.
  [[nodiscard]] const PlacementRules::SpreadConstraint* limit_on(const NodeName& name) const;
  [[nodiscard]] bool admits(const NodeName& name) const { return limit_on(name) == nullptr; }
  // Whether the pods that are already on the node satisfy the constraints.
  [[nodiscard]] bool holds_on(const NodeName& name) const;
  // Counts one more pod on the node. Returns whether that lets other nodes take more.
  bool add(const NodeName& name);

 private:
  struct SpreadCounts {
    const PlacementRules::SpreadConstraint* limit = nullptr;
    bool counts_itself = false;
    std::unordered_map<NodeName, std::string_view> domains;
    std::unordered_map<std::string_view, std::int64_t> pods;  // By domain.
    std::multiset<std::int64_t> counts;

    [[nodiscard]] bool allows(const NodeName& name, std::int64_t more) const;
  };

  std::vector<SpreadCounts> constraints_;
};

}  // namespace picket::sched
