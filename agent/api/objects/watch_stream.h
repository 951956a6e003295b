#pragma once

#include <memory>

#include "agent/http/message.h"
#include "agent/http/parameters.h"
#include "agent/protocol/service.h"

namespace picket::agent {

// Serves a list request that has watch=true. It asks the leader for more changes only once the client has
// read the earlier ones.
sched::Verdict<> stream_watch(Service& service, const HttpRequest& request, const sched::Ref& collection,
                              Parameters& query, std::shared_ptr<Responder> responder);

}  // namespace picket::agent
