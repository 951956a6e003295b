#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

namespace picket::platform {

// Reads the answer to a probe's or a hook's request, and keeps only what decides the outcome.
class HttpResponse {
 public:
  HttpResponse();
  HttpResponse(HttpResponse&&) noexcept;
  HttpResponse& operator=(HttpResponse&&) noexcept;
  ~HttpResponse();

  // Empty `bytes` mean the end of the connection. Returns whether the response is complete, or has as much of
  // a body as the kubelet reads.
  Result<bool> feed(std::string_view bytes);

  // Zero until all the headers have come.
  [[nodiscard]] unsigned status() const;
  [[nodiscard]] const std::string& location() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace picket::platform
