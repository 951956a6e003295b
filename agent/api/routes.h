#pragma once

#include "agent/api/http.h"
#include "agent/request.h"

namespace picket::agent {

// Answers one request, now or later.
void route(Service& service, const HttpRequest& request, const std::shared_ptr<Responder>& responder);

}  // namespace picket::agent
