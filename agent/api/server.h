#pragma once

#include <memory>
#include <string>

#include "agent/protocol/request.h"
#include "base/result.h"

namespace asio {
class io_context;
}

namespace picket::agent {

struct HttpLimits {
  long connections = 1024;
  long non_admins =
      768;  // Of those, from callers who are not admins, so that they cannot lock the admins out.
  long each_non_admin = 64;
  Duration request{30'000};  // For a request to arrive once begun, and for its answer to make progress.
  Duration idle{120'000};    // Between requests.
  Duration recheck{5'000};   // Between checks that a stream's reader still has the right.
};

struct HttpsClient;

// The REST API, on the Unix socket and for whoever is handed over from the TLS port. Destroying it closes and
// removes the socket; do that once the loop has stopped.
class ApiServer {
 public:
  // Replaces a socket that nobody listens on, and refuses one that another agent serves.
  static Result<std::unique_ptr<ApiServer>> open(asio::io_context& loop, const std::string& socket,
                                                 Service& service, const HttpLimits& limits = {});
  virtual ~ApiServer() = default;

  virtual void take_over(HttpsClient& client) = 0;
};

}  // namespace picket::agent
