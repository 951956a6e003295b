#pragma once

#include "agent/node/environment.h"
#include "platform/spec/probes.h"
#include "sched/model/pod/pod_spec.h"

namespace picket::agent {

// The probes and hooks of a container that was admitted, on the node with that address.
platform::Checks probes_and_hooks_of(const sched::Container& container, const std::string& node_address,
                                     Environment& environment);

}  // namespace picket::agent
