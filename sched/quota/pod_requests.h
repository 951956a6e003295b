#pragma once

#include "sched/model/pod/pod_spec.h"

// What a whole pod asks for. Node, queue, quota and LimitRange all go by these.
namespace picket::sched {

inline bool is_sidecar(const Container& init) { return init.restart_policy == RestartPolicy::kAlways; }

// For each resource, the most that the pod needs at one time: its containers and sidecars together, or an
// init container and the sidecars that start before it. Sums are exact, and cannot wrap.
ResourceList requests_of(const PodSpec& spec);
ResourceList limits_of(const PodSpec& spec);

}  // namespace picket::sched
