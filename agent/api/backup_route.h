#pragma once

#include <memory>

#include "agent/http/message.h"
#include "agent/protocol/service.h"

namespace picket::agent {

// Sends a backup a chunk at a time, as fast as the client reads it.
void stream_backup(Service& service, const std::shared_ptr<Responder>& responder);

}  // namespace picket::agent
