#pragma once

#include "sched/kinds/volcano_job/job.h"
#include "sched/model/pod/pod.h"

// How containers ended, in an operator's words.
namespace picket::sched {

std::string ending_of(const ContainerTerminated& end);
std::string cause_of_failure(const PodStatus& status);
// Empty unless a container waits for a restart.
std::string cause_of_backoff(const PodStatus& status);
// A sentence for each time that work was redone, with its cause: a job's latest reruns; or that a pod is a
// rerun, and the latest restart of each of its containers.
std::vector<std::string> reruns_of(const VolcanoJobStatus& status);
std::vector<std::string> reruns_of(const PodStatus& status);
// The last part of the latter alone.
std::vector<std::string> container_restarts_of(const PodStatus& status);

}  // namespace picket::sched
