#pragma once

#include "agent/cli/common/client.h"

namespace picket::agent {

// Passes bytes between a local connection and a WebSocket to one port of a pod, until either ends.
Result<> relay_connection(int local, const Client::WebSocket& socket);

}  // namespace picket::agent
