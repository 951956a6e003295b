#pragma once

#include <poll.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "platform/checks.h"
#include "platform/file.h"

namespace picket::platform {

// One connection of a probe or a hook, with its HTTP request if it has one. No call blocks.
class Exchange {
 public:
  // `target` must outlive it.
  static Result<Exchange> open(const Connect& target);

  [[nodiscard]] pollfd awaited() const;
  // Nothing while it is under way.
  std::optional<Result<>> advance();
  // By the status, if that has come. A server need not hang up after its answer.
  [[nodiscard]] std::optional<Result<>> verdict_so_far() const;

 private:
  Exchange(const Connect& target, Fd socket)
      : target_(&target), socket_(std::move(socket)), unsent_(target.http_request) {}

  std::optional<Result<>> read_answer();

  const Connect* target_;
  Fd socket_;
  std::string_view unsent_;
  bool connected_ = false;
  std::string head_;  // As much of the answer as holds its status.
  std::size_t received_ = 0;
};

}  // namespace picket::platform
