#pragma once

#include "agent/request.h"
#include "platform/pod.h"
#include "sched/assignment.h"

// Between the scheduler's words and the supervisor's, which know nothing of each other.
namespace picket::agent {

platform::PodId pod_id_of(const sched::TaskId& task);
platform::PodSpec spec_of(const sched::Assignment& assignment);
sched::Teardown teardown_of(const platform::Diagnosis& diagnosis);
sched::Report report_of(const sched::TaskId& task, const platform::PodState& state);
Output output_of(platform::Output output);

}  // namespace picket::agent
