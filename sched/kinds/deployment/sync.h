#pragma once

#include "sched/kinds/apps/work_queue.h"
#include "sched/kinds/deployment/deployment.h"

namespace picket::sched {

// One for each Deployment in a rollout: its progress deadline.
inline constexpr TimerPurpose kDeploymentTimers = controller_timers(kKindOf<Deployment>);

struct DeploymentInputs {
  Revision scheduled;  // Placement has seen every pod up to this.
  bool past_deadline = false;
};

struct DeploymentSynced {
  AppSyncOutcome outcome = AppSyncOutcome::kDone;
  // The rollout may displace an old pod or be halted, which any change in the cluster may bring about.
  bool watches_pods = false;
};

// Creates, scales and deletes the Deployment's ReplicaSets, and stores its status.
DeploymentSynced sync_deployment(Cluster& cluster, Serial deployment, const DeploymentInputs& inputs);

}  // namespace picket::sched
