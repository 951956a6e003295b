#pragma once

#include <tl/expected.hpp>

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>

namespace picket {

// A fault from outside: the kernel, a disk, a peer or a user's file. Our own bugs use PICKET_CHECK.
struct Error {
  std::string message;
  int code = 0;  // errno, where the fault has one.

  // "<action>: <errno's text>". The default reads errno at the call site.
  static Error from_errno(std::string_view action, int code = errno);
  [[nodiscard]] Error while_doing(std::string_view action) const;
};

template <class T = void, class Fault = Error>
using Result = tl::expected<T, Fault>;

template <class Fault>
  requires(!std::is_convertible_v<Fault, std::string>)
tl::unexpected<Fault> fail(Fault fault) {
  return tl::unexpected<Fault>(std::move(fault));
}

inline tl::unexpected<Error> fail(std::string message) { return fail(Error{std::move(message)}); }

}  // namespace picket

// Yields a Result's value, or returns its fault from the enclosing function.
#define PICKET_TRY(...)                                            \
  ({                                                               \
    auto tried_ = (__VA_ARGS__);                                   \
    if (!tried_) return ::picket::fail(std::move(tried_.error())); \
    ::picket::detail::value_of(tried_);                            \
  })

namespace picket::detail {
template <class T, class Fault>
T value_of(Result<T, Fault>& result) {
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}
}  // namespace picket::detail
