#include "base/ip.h"

#include <arpa/inet.h>

#include "base/text.h"

namespace picket {

bool is_ip_address(const std::string& text) {
  in6_addr parsed{};
  return Ipv4::parse(text) ||
         (text.find('\0') == text.npos && inet_pton(AF_INET6, text.c_str(), &parsed) == 1);
}

std::optional<Ipv4> Ipv4::parse(const std::string& text) {
  in_addr parsed{};
  if (text.find('\0') != text.npos || inet_pton(AF_INET, text.c_str(), &parsed) != 1) return std::nullopt;
  return Ipv4{ntohl(parsed.s_addr)};
}

std::string Ipv4::text() const {
  return fmt::format("{}.{}.{}.{}", value >> 24U, value >> 16U & 255U, value >> 8U & 255U, value & 255U);
}

Subnet Subnet::around(Ipv4 address, std::uint8_t prefix) {
  return {{static_cast<std::uint32_t>(address.value & ~(Subnet{{}, prefix}.size() - 1))}, prefix};
}

Result<Subnet> Subnet::parse(std::string_view text) {
  const std::vector<std::string_view> parts = split(trim(text), '/');
  const auto address = parts.size() == 2 ? Ipv4::parse(std::string(parts[0])) : std::nullopt;
  const auto prefix = address ? parse_integer<std::uint8_t>(parts[1]) : std::nullopt;
  if (address && prefix && *prefix <= 32) return around(*address, *prefix);
  return fail(fmt::format("\"{}\" is not an IPv4 subnet, such as 192.168.1.0/24", printable(text)));
}

std::string Subnet::text() const { return fmt::format("{}/{}", first, prefix); }

}  // namespace picket
