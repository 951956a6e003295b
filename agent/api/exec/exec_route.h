#pragma once

#include "agent/http/parameters.h"
#include "agent/protocol/service.h"

namespace picket::agent {

// pods/NAME/exec: checks the caller, the pod and the handshake, and starts the stream.
sched::Verdict<> serve_exec(Service& service, const HttpRequest& request, const sched::Ref& pod,
                            Parameters& query, const std::shared_ptr<Responder>& responder);

// Whether the caller may exec in the pod or write its input. Either acts as the pod's user and groups.
sched::Verdict<> check_may_exec(const Permissions& caller, const sched::Pod& pod);

}  // namespace picket::agent
