#pragma once

#include "agent/http/parameters.h"
#include "agent/protocol/service.h"

// The /images routes. A pull or an import is for the node that receives the request.
namespace picket::agent {

sched::Verdict<> serve_images(Service& service, std::string_view method, const sched::ObjectName& name,
                              Parameters& query, const std::shared_ptr<Responder>& responder);

}  // namespace picket::agent
