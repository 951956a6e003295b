#pragma once

#include "sched/state/cluster.h"

// A gang's start barrier: no member runs until every member of the minimum is prepared on its node.
namespace picket::sched {

// Marks a pod that waits at its barrier as prepared. The last pod to be prepared opens the barrier for all.
void note_prepared(Cluster& cluster, Serial pod);

// The pod's node has decided to run the pod's cohort, so the others may be running though this one is not.
// Their start can no longer be cancelled, and they need not wait for this pod.
void open_barrier_of_cohort(Cluster& cluster, Serial pod);

// True while none of the pods that start with this one can have run.
bool can_cancel_start(const Cluster& cluster, const Pod& pod);

// Takes all pods that start with this one off their nodes. If there is a `fault`, the gang backs off, and
// then avoids this pod's node.
void cancel_start(Cluster& cluster, Serial pod, const std::optional<std::string>& fault);

void end_backoff(Cluster& cluster, Serial gang);
// Call when one of the gang's pods has started.
void clear_start_backoff(Cluster& cluster, Serial gang);

}  // namespace picket::sched
