#pragma once

#include <memory>
#include <string>

#include "agent/http/limits.h"
#include "agent/protocol/service.h"
#include "base/result.h"

namespace asio {
class io_context;
}

namespace picket::agent {

struct HttpsClient;

// The REST API, on the Unix socket and on HTTPS connections that the peers' port hands over. Destroying the
// server closes and removes the socket; do that once the loop has stopped.
class ApiServer {
 public:
  // Replaces a socket that nobody listens on, and refuses one that another agent serves.
  static Result<std::unique_ptr<ApiServer>> open(asio::io_context& loop, const std::string& socket,
                                                 Service& service, const HttpLimits& limits = {});
  virtual ~ApiServer() = default;

  virtual void take_over(HttpsClient& client) = 0;
};

}  // namespace picket::agent
