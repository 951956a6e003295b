#pragma once

#include <optional>
#include <string>

#include "agent/http/message.h"

namespace picket::agent {

// Trimmed, and empty if there is none. `name` is in lower case.
std::string header_of(const HttpRequest& request, const std::string& name);
// The headers that accept the request as a WebSocket with this protocol, if it offers that.
std::optional<std::string> accept_websocket(const HttpRequest& request, std::string_view protocol);

}  // namespace picket::agent
