#pragma once

#include <memory>

#include "agent/api/objects/list_query.h"
#include "agent/protocol/service.h"

namespace picket::agent {

// Answers with a list of any length, in the memory of one of the leader's pages. The next page is asked for
// once the client has read the one before.
void stream_list(Service& service, ListQuery query, Permissions caller, std::shared_ptr<Responder> responder);

}  // namespace picket::agent
