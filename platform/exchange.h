#pragma once

#include <poll.h>

#include <optional>
#include <string>

#include "base/result.h"
#include "platform/checks.h"
#include "platform/file.h"
#include "platform/http_response.h"

namespace picket::platform {

// The connection of a probe or a hook, with its HTTP request and the redirects that follow. No call blocks.
class Exchange {
 public:
  static Result<Exchange> open(const Connect& target);

  [[nodiscard]] pollfd awaited() const;
  // Nothing while it is under way.
  std::optional<Result<>> advance();

 private:
  Result<> connect_to(Connect target);
  Result<> fall_back(int code);
  // These return whether the exchange has succeeded. False means that it goes on.
  Result<bool> step();
  Result<bool> read_answer();
  Result<bool> take_redirect();

  Connect target_;
  Fd socket_;
  std::string unsent_;
  bool connected_ = false;
  HttpResponse response_;
  int redirects_ = 0;
};

}  // namespace picket::platform
