#pragma once

#include "sched/kinds/volcano_job/job.h"
#include "sched/state/cluster.h"

// What can be done to a Job as a whole.
namespace picket::sched {

// Why a job changes its phase.
struct PhaseReason {
  std::string reason;
  std::string message;
};

void enter_phase(Cluster& cluster, VolcanoJob job, JobPhase phase, PhaseReason why = {});
// Stops the pods that have not finished, and keeps the rest.
void stop_job(Cluster& cluster, Serial job, JobPhase phase, PhaseReason why);
// `index` is that of the replica that triggered the action.
void take_action(Cluster& cluster, Serial job, const Trigger& trigger, std::int32_t index,
                 const std::string& cause);
// Replicas that failed run again, and those that succeeded do not.
void resume_job(Cluster& cluster, Serial job);
// Removes the replicas beyond each role's new count, and has the pods that wait to start placed again.
void apply_resize(Cluster& cluster, Serial job);

}  // namespace picket::sched
