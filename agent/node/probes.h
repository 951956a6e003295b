#pragma once

#include "agent/node/environment.h"
#include "platform/spec/probes.h"
#include "sched/model/pod/pod_spec.h"

namespace picket::agent {

// Translates the probes and hooks of an admitted container, for the node with this address.
platform::ProbesAndHooks probes_and_hooks_of(const sched::Container& container, const std::string& address,
                                             bool own_network, Environment& environment);

}  // namespace picket::agent
