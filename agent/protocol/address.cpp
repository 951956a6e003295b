#include "agent/protocol/address.h"

#include <fmt/core.h>

#include "base/text.h"

namespace picket::agent {

Result<Address> Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) {
    return fail(fmt::format("\"{}\" has no port: write HOST:PORT, as in 192.0.2.1:7420", text));
  }
  const auto port = parse_integer<std::uint16_t>(text.substr(colon + 1));
  if (!port) return fail(fmt::format("\"{}\": the port must be a number up to 65535", text));

  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.find_first_of(bracketed ? "[]" : "[]:") != std::string_view::npos) {
    return fail(fmt::format("\"{}\": write HOST:PORT, with an IPv6 address in brackets", text));
  }
  return Address{host.empty() ? "0.0.0.0" : std::string(host), *port};
}

std::string Address::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

}  // namespace picket::agent
