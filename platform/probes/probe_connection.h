#pragma once

#include <poll.h>

#include <optional>
#include <string>

#include "base/result.h"
#include "platform/linux/file.h"
#include "platform/probes/grpc_health_check.h"
#include "platform/probes/http_response.h"
#include "platform/probes/tls_client.h"
#include "platform/spec/probes.h"

namespace picket::platform {

// The connection of a probe or a hook, with its gRPC call, or its HTTP request and the redirects that
// follow. No call blocks.
class ProbeConnection {
 public:
  static Result<ProbeConnection> open(const Connect& target);

  [[nodiscard]] pollfd awaited() const;
  // Returns the outcome, or nothing while the connection is in progress.
  std::optional<Result<>> advance();

 private:
  Result<> connect_to(Connect target);
  Result<> begin_request();
  Result<> fall_back(int code);
  // These return true on success, and false if there is more to do.
  Result<bool> step();
  Result<bool> read_answer();
  Result<bool> decrypt_answer(std::string_view bytes);
  Result<bool> take_http_answer(std::string_view bytes);
  Result<bool> take_redirect();

  Connect target_;
  Fd socket_;
  std::string unsent_;
  bool connected_ = false;
  std::optional<TlsClient> tls_;
  std::optional<GrpcHealthCheck> grpc_;
  HttpResponse response_;
  int redirects_ = 0;
};

}  // namespace picket::platform
