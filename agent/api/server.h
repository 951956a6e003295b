#pragma once

#include <memory>
#include <string>

#include "agent/request.h"
#include "base/result.h"

namespace asio {
class io_context;
}

namespace picket::agent {

struct HttpLimits {
  long connections = 1024;
  long strangers = 64;       // Of those connections, so that any user cannot lock the admins out.
  Duration request{30'000};  // For a request to arrive once begun, and for its answer to make progress.
  Duration idle{120'000};    // Between requests.
};

// The REST API on the Unix socket. Destroying it closes and removes the socket; do that once the loop has
// stopped.
class ApiServer {
 public:
  // Replaces a socket that nobody listens on, and refuses one that another agent serves.
  static Result<std::unique_ptr<ApiServer>> open(asio::io_context& loop, const std::string& socket,
                                                 Service& service, const HttpLimits& limits = {});
  virtual ~ApiServer() = default;
};

}  // namespace picket::agent
