#pragma once

#include "agent/http/parameters.h"
#include "agent/protocol/service.h"

namespace picket::agent {

// Joins a client's connections to ports on localhost in a pod, on any node. It takes the same right as an
// exec.
sched::Verdict<> serve_port_forward(Service& service, const HttpRequest& request, const sched::Ref& pod,
                                    Parameters& query, const std::shared_ptr<Responder>& responder);

}  // namespace picket::agent
