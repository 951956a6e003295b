#pragma once

#include <memory>
#include <string>

#include "agent/request.h"
#include "base/result.h"

namespace asio {
class io_context;
}

namespace picket::agent {

// The REST API on the Unix socket. Destroying it closes and removes the socket; do that once the loop has
// stopped.
class ApiServer {
 public:
  // Replaces a socket that nobody listens on, and refuses one that another agent serves.
  static Result<std::unique_ptr<ApiServer>> open(asio::io_context& loop, const std::string& socket,
                                                 Service& service);
  virtual ~ApiServer() = default;
};

}  // namespace picket::agent
