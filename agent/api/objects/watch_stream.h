#pragma once

#include <memory>

#include "agent/http/message.h"
#include "agent/http/parameters.h"
#include "agent/protocol/service.h"

namespace picket::agent {

// Serves a list that has watch=true, with the rest of its query. It asks the leader for more only once the
// client has taken what there was.
sched::Verdict<> stream_watch(Service& service, const HttpRequest& request, const sched::Ref& collection,
                              Parameters& query, std::shared_ptr<Responder> responder);

}  // namespace picket::agent
