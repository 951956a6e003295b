#pragma once

#include "agent/http/message.h"
#include "agent/protocol/service.h"

namespace picket::agent {

struct ExecOptions {
  sched::NodeName node;
  sched::PlacementId task;
  platform::ExecOpen command;
  bool wants_out = false;
  bool wants_err = false;
  std::string handshake;                       // The headers that accept the WebSocket.
  std::shared_ptr<RequestHandler> attachment;  // If set, it takes the calls, and no command is run.
};

// Joins a client's WebSocket to a command on any node, until either ends.
void stream_exec(Service& service, ExecOptions options, std::shared_ptr<Responder> responder);

}  // namespace picket::agent
