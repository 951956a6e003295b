#pragma once

#include "sched/state/cluster.h"

namespace picket::sched {

// A pod for the first replica of this role that has neither a pod nor a result.
Pod next_replica(const Cluster& cluster, Serial job, const RoleName& role);
// Brings a job's phase, and which of its pods wait for dependsOn, in line with its pods and its spec.
void advance_job(Cluster& cluster, Serial serial);

}  // namespace picket::sched
