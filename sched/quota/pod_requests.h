#pragma once

#include "sched/model/pod/pod_spec.h"

// A whole pod's effective requests and limits. Nodes, queues, quotas and LimitRanges all use these.
namespace picket::sched {

// For each resource, the most that the pod needs at one time: its containers and sidecars together, or an
// init container and the sidecars that start before it. Sums are exact, and cannot wrap.
ResourceList requests_of(const PodSpec& spec);
ResourceList limits_of(const PodSpec& spec);

}  // namespace picket::sched
