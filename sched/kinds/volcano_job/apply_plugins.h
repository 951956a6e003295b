#pragma once

#include "sched/queue/gang_decision.h"
#include "sched/state/cluster.h"

// What a Job's plugins decide once its pods have nodes.
namespace picket::sched {

// Gives a job that has no running pod a new set of ports, free on the nodes that it is about to start on.
void choose_ports(Cluster& cluster, Serial gang, const Plan& plan);
// Gives a pod that is being bound its hostname, its ports, and the variables that do not grow with its job.
void apply_plugins(Cluster& cluster, Pod& pod);

}  // namespace picket::sched
