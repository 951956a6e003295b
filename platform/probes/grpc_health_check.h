#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

namespace picket::platform {

// One call of grpc.health.v1.Health/Check over HTTP/2 without TLS, on bytes in memory.
class GrpcHealthCheck {
 public:
  // An empty `service` asks about the server as a whole.
  static Result<GrpcHealthCheck> open(std::string_view authority, std::string_view service);
  GrpcHealthCheck(GrpcHealthCheck&&) noexcept;
  GrpcHealthCheck& operator=(GrpcHealthCheck&&) noexcept;
  ~GrpcHealthCheck();

  // Empty `bytes` mean the end of the connection. Returns true once the server has answered SERVING, and
  // false if there is more to read.
  Result<bool> feed(std::string_view bytes);
  // The bytes to send to the server.
  std::string take_output();

 private:
  struct Call;
  GrpcHealthCheck();

  std::unique_ptr<Call> call_;
};

}  // namespace picket::platform
