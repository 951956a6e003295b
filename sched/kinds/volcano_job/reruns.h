#pragma once

#include "sched/kinds/volcano_job/pod_event.h"
#include "sched/state/cluster.h"

// The record that a Job keeps of work that it redoes.
namespace picket::sched {

// Keyed by job. Pods that are stopped together make one rerun, with the cause of the first.
using NewReruns = std::map<Serial, Rerun>;

// Adds the pod's replica to its job's rerun. A job that `picket run` follows fails instead, unless it is
// restartable, since its reader would get some output twice.
void note_interruption(Cluster& cluster, const PodEvent& pod_event, NewReruns& reruns);
void record_reruns(Cluster& cluster, NewReruns reruns);
// Empty for a replica that none of the job's latest reruns concerns.
std::string rerun_cause_of(const VolcanoJob& job, const RoleName& role, std::int32_t index);

}  // namespace picket::sched
