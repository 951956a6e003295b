#pragma once

#include "agent/protocol/node_requests.h"
#include "platform/spec/pod.h"
#include "sched/model/pod/assignment.h"

// Translates the supervisor's types into the scheduler's. Neither layer knows the other.
namespace picket::agent {

sched::Teardown teardown_of(const platform::Diagnosis& diagnosis);
sched::Report report_of(const sched::PlacementId& task, const platform::PodState& state);
std::vector<sched::ContainerPort> ports_of(const std::vector<platform::HostPort>& ports);
// With `until`, the output is cut off there.
Output output_of(platform::Output output, std::optional<OutputCursor> until);

}  // namespace picket::agent
