#pragma once

#include "platform/pod.h"
#include "sched/assignment.h"

// What the supervisor is to run for an assignment.
namespace picket::agent {

platform::PodId pod_id_of(const sched::TaskId& task);
// `offered` is all that the node offers its pods.
platform::PodSpec spec_of(const sched::Assignment& assignment, const sched::ResourceList& offered);

}  // namespace picket::agent
