#pragma once

#include "sched/queue/gang_decision.h"

// How pods come onto nodes, and off again before they have run.
namespace picket::sched {

// Binds or pipelines the pods of a decision. The controller of a gang that makes its pods makes them here.
void apply_decision(Cluster& cluster, Serial gang, Decision decision);

// The gang goes back to its queue, and keeps its place.
void withdraw_promise(Cluster& cluster, Serial gang);

// For a pod that has not run. A replica is erased, since a gang that makes its pods has none while it waits.
// Any other pod is Pending again.
void unplace(Cluster& cluster, Serial serial);

}  // namespace picket::sched
