#pragma once

#include "agent/http/parameters.h"
#include "agent/protocol/service.h"

namespace picket::agent {

// Passes one piece of standard input to every member of a job, and answers when each has taken it. A piece
// names its offset, so one that is sent again changes nothing.
sched::Verdict<> serve_input(Service& service, const HttpRequest& request, const sched::Ref& job,
                             Parameters& query, const std::shared_ptr<Responder>& responder);

}  // namespace picket::agent
