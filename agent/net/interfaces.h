#pragma once

#include "agent/protocol/address.h"
#include "sched/model/objects/node.h"

namespace picket::agent {

// The address itself or, for a wildcard address, the first interface's that is not loopback.
Result<Address> reachable_address(const Address& bound);
// The address at which pods on other nodes reach this node's pods: the one that peers dial, if the agent
// listens.
Result<sched::IpAddress> node_address(const std::optional<Address>& advertised, bool has_peers);

}  // namespace picket::agent
