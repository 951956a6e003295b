#pragma once

#include "sched/objects/pod.h"

// How containers ended, in an operator's words.
namespace picket::sched {

std::string ending_of(const ContainerTerminated& end);
std::string cause_of_failure(const PodStatus& status);
// Empty unless a container waits for a restart.
std::string cause_of_backoff(const PodStatus& status);

}  // namespace picket::sched
