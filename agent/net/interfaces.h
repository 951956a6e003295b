#pragma once

#include "agent/mesh/address.h"

namespace picket::agent {

// The address itself or, for one that stands for every interface, the first that is not loopback.
Result<Address> reachable_address(const Address& bound);

}  // namespace picket::agent
