#pragma once

#include "sched/kinds/deployment/replica_sets.h"

// How many replicas each of a Deployment's sets has. These follow Kubernetes' rules.
namespace picket::sched {

// What a rollout of so many replicas may add and take away. Both are zero for Recreate.
struct RolloutBounds {
  std::int32_t surge = 0;
  std::int32_t unavailable = 0;
};
RolloutBounds bounds_of(const DeploymentStrategy& strategy, std::int32_t replicas);

// Follows a change of spec.replicas from `before`, and moves no rollout on: each set keeps its proportion.
void rescale(OwnedSets& sets, const DeploymentSpec& spec, std::int32_t before);
// Each takes the rollout as far as the pods now allow. `sets.newest` must exist.
void roll(OwnedSets& sets, const DeploymentSpec& spec);
void recreate(OwnedSets& sets, const DeploymentSpec& spec);

}  // namespace picket::sched
