#pragma once

#include "agent/node/environment.h"
#include "platform/checks.h"
#include "sched/objects/pod_spec.h"

namespace picket::agent {

// The probes and hooks of a container that was admitted, on the node with that address.
platform::Checks checks_of(const sched::Container& container, const std::string& node_address,
                           Environment& environment);

}  // namespace picket::agent
