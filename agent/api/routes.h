#pragma once

#include "agent/api/decode_queue.h"
#include "agent/http/message.h"
#include "agent/protocol/service.h"

namespace picket::agent {

// Answers one request, now or later.
void route(Service& service, DecodeQueue& bodies, HttpRequest request,
           const std::shared_ptr<Responder>& responder);

}  // namespace picket::agent
