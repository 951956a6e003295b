#pragma once

#include "agent/node/environment.h"
#include "platform/spec/pod.h"
#include "sched/model/pod/assignment.h"

// Translates an assignment into the supervisor's PodSpec.
namespace picket::agent {

platform::PodId pod_id_of(const sched::PlacementId& task);
platform::PodSpec spec_of(const sched::Assignment& assignment, const NodeContext& context);

}  // namespace picket::agent
