#pragma once

#include "sched/place/inter_pod_affinity.h"
#include "sched/place/topology_spread.h"

namespace picket::sched {

// Finds which filter keeps a pod off each node. The trial must not change meanwhile.
class FilterExplainer {
 public:
  FilterExplainer(const Cluster& cluster, const Trial& trial, const PodRequirements& requirements,
                  Horizon horizon)
      : cluster_(&cluster),
        trial_(&trial),
        requirements_(&requirements),
        horizon_(horizon),
        skew_(trial, requirements),
        affinity_(trial, requirements) {}

  // Nothing if the node passes every filter, so that only its free resources matter.
  [[nodiscard]] std::optional<FilterFailure> failure_on(const NodeName& name) const;

 private:
  [[nodiscard]] FilterFailure conflict_on(const NodeName& name, const NodeAccount& node) const;

  const Cluster* cluster_;
  const Trial* trial_;
  const PodRequirements* requirements_;
  Horizon horizon_;
  TopologySpread skew_;
  InterPodAffinity affinity_;
};

}  // namespace picket::sched
