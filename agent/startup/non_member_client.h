#pragma once

#include <vector>

#include "agent/net/asio_loop.h"
#include "agent/net/tls.h"
#include "agent/protocol/reply.h"

namespace picket::agent {

// Each makes one attempt, at all the addresses at once, for a node that does not act as a member yet. A
// ServiceUnavailable refusal is worth retrying, and is returned only if no address gave another answer.
Reply<Join> ask_to_join(AsioLoop& loop, Tls& tls, const std::vector<Address>& addresses, const Join& join);
Reply<CheckIdentity> ask_about_identity(AsioLoop& loop, Tls& tls, const std::vector<Address>& addresses,
                                        const CheckIdentity& check, Duration timeout);

}  // namespace picket::agent
