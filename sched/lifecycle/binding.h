#pragma once

#include "sched/queue/gang_decision.h"

// How pods come onto nodes, and off again before they have run.
namespace picket::sched {

// Binds or pipelines the pods of a decision. A Job's are made here.
void apply_decision(Cluster& cluster, Serial gang, Decision decision);
// The gang waits again, at its own age.
void withdraw_promise(Cluster& cluster, Serial gang);

// For a pod that is held back. The last of its start to be prepared opens the barrier for all.
void note_prepared(Cluster& cluster, Serial pod);
// The pod's node has decided to run its cohort, so the others may be running though this one is not. They
// can no longer be called off, and need not wait for it.
void open_barrier_of_cohort(Cluster& cluster, Serial pod);
// True while none of the pods that start with this one can have run.
bool can_cancel_start(const Cluster& cluster, const Pod& pod);
// Releases all that start with this pod. With a fault, the gang backs off and then avoids the pod's node.
void cancel_start(Cluster& cluster, Serial pod, const std::optional<std::string>& fault);
void end_backoff(Cluster& cluster, Serial gang);
void clear_start_backoff(Cluster& cluster, Serial gang);

}  // namespace picket::sched
