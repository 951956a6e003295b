#pragma once

#include "agent/node/environment.h"
#include "platform/checks.h"
#include "sched/objects/pod_spec.h"

namespace picket::agent {

// The probes and hooks of a container that was admitted, in a pod with this grace period.
platform::Checks checks_of(const sched::Container& container, Duration grace, Environment& environment);

}  // namespace picket::agent
