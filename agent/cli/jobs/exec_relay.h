#pragma once

#include "agent/cli/common/client.h"

namespace picket::agent {

// Joins this process's standard streams to an exec's WebSocket, and returns the command's exit status.
Result<int> relay_exec(const Client::WebSocket& socket, bool input, bool terminal);

}  // namespace picket::agent
