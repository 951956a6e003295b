#pragma once

#include "sched/placement/skew.h"

namespace picket::sched {

// Finds which of a pod's rules, or of its neighbours', keeps it off each node of a trial that does not
// change.
class Objector {
 public:
  Objector(const Cluster& cluster, const Trial& trial, const Demand& demand, Horizon horizon)
      : cluster_(&cluster), trial_(&trial), demand_(&demand), horizon_(horizon), skew_(trial, demand) {}

  // Nothing if only room can be in the way.
  [[nodiscard]] std::optional<Objection> objection_to(const NodeName& name) const;

 private:
  [[nodiscard]] Objection clash_on(const NodeName& name, const NodeAccount& node) const;

  const Cluster* cluster_;
  const Trial* trial_;
  const Demand* demand_;
  Horizon horizon_;
  Skew skew_;
};

}  // namespace picket::sched
