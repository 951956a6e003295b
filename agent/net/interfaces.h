#pragma once

#include "agent/protocol/address.h"
#include "sched/model/objects/node.h"

namespace picket::agent {

// The address itself or, for one that stands for every interface, the first that is not loopback.
Result<Address> reachable_address(const Address& bound);
// Where pods on other nodes find this one's: at the address that its peers dial, if it takes connections.
Result<sched::IpAddress> node_address(const std::optional<Address>& advertised, bool has_peers);

}  // namespace picket::agent
