#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace picket::agent {

struct Address {
  std::string host;
  std::uint16_t port = 0;

  // HOST:PORT, [IPV6]:PORT, or :PORT for every interface.
  static Result<Address> parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  bool operator==(const Address&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.host);
    visit.internal(2, self.port);
  }
};

}  // namespace picket::agent
