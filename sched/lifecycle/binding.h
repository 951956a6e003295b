#pragma once

#include "sched/queue/gang_decision.h"

// Binds pods to nodes, and unbinds those that have not run.
namespace picket::sched {

// Binds or pipelines the pods of a decision. If the gang's controller creates pods as they are placed, it
// does so here.
void apply_decision(Cluster& cluster, Serial gang, Decision decision);

// Cancels the gang's pipelined pods. The gang goes back to its queue, and keeps its place.
void withdraw_promise(Cluster& cluster, Serial gang);

// Takes a pod that has not run off its node. A deleted pod is erased, and so is a Volcano Job's, since such a
// job has no pods while it waits. Any other pod is Pending again.
void unplace(Cluster& cluster, Serial serial);

}  // namespace picket::sched
