#pragma once

#include "agent/http/message.h"
#include "agent/protocol/service.h"

namespace picket::agent {

// Answers one request, now or later.
void route(Service& service, HttpRequest request, const std::shared_ptr<Responder>& responder);

}  // namespace picket::agent
