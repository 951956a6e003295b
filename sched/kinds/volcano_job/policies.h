#pragma once

#include "sched/kinds/volcano_job/reruns.h"

namespace picket::sched {

// Takes the action of the first policy that matches, or starts that policy's timeout.
void apply_policies(Cluster& cluster, const PodEvent& pod_event, NewReruns& reruns);

// `job` is a copy, and `index` is that of the replica whose timeout has run out.
void on_policy_timeout(Cluster& cluster, const VolcanoJob& job, const Trigger& trigger, std::int32_t index);

// The job has been below its minimum for too long, which Volcano calls Unknown.
void raise_unknown(Cluster& cluster, Serial job);

}  // namespace picket::sched
