#pragma once

#include "agent/http/parameters.h"
#include "agent/protocol/service.h"

namespace picket::agent {

// Passes one piece of standard input to every pod of a job, and responds when each has taken it. A piece
// carries its offset, so sending it twice is harmless.
sched::Verdict<> serve_input(Service& service, const HttpRequest& request, const sched::Ref& job,
                             Parameters& query, const std::shared_ptr<Responder>& responder);

}  // namespace picket::agent
