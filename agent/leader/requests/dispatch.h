#pragma once

#include "agent/leader/requests/context.h"
#include "agent/leader/requests/pending_requests.h"

namespace picket::agent {

// Gives a forwarded request to its handler. Returns what has to wait for the next step, or nothing if the
// request was relayed to a node or its asker has stopped waiting.
std::optional<PendingRequest> dispatch(const RequestContext& context, ForwardedRequest forwarded);

}  // namespace picket::agent
