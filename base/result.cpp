#include "base/result.h"

#include <fmt/core.h>

#include <system_error>

namespace picket {

Error Error::from_errno(std::string_view action, int code) {
  return {fmt::format("{}: {}", action, std::generic_category().message(code)), code};
}

Error Error::while_doing(std::string_view action) const {
  return {fmt::format("{}: {}", action, message), code};
}

}  // namespace picket
