#pragma once

#include <fmt/core.h>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace picket {

// IPv4 or IPv6.
bool is_ip_address(const std::string& text);

// Zero means none.
struct Ipv4 {
  std::uint32_t value = 0;  // In the host's byte order.

  static constexpr Ipv4 of(std::uint8_t a, std::uint8_t b, std::uint8_t c, std::uint8_t d) {
    return {std::uint32_t{a} << 24U | std::uint32_t{b} << 16U | std::uint32_t{c} << 8U | d};
  }
  static std::optional<Ipv4> parse(const std::string& text);

  [[nodiscard]] std::string text() const;
  [[nodiscard]] constexpr bool is_loopback() const { return value >> 24U == 127; }
  constexpr explicit operator bool() const { return value != 0; }
  auto operator<=>(const Ipv4&) const = default;
  static void fields(auto& self, auto& visit) { visit.internal(1, self.value); }
};

struct Subnet {
  Ipv4 first;
  std::uint8_t prefix = 32;

  // The subnet with that prefix length which holds the address.
  static Subnet around(Ipv4 address, std::uint8_t prefix);
  // "10.244.0.0/16". Bits beyond the prefix are dropped.
  static Result<Subnet> parse(std::string_view text);

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::uint64_t size() const { return std::uint64_t{1} << (32U - prefix); }
  [[nodiscard]] Ipv4 at(std::uint64_t offset) const {
    return {first.value + static_cast<std::uint32_t>(offset)};
  }
  [[nodiscard]] bool contains(Ipv4 address) const { return around(address, prefix).first == first; }
  [[nodiscard]] bool overlaps(const Subnet& other) const {
    return contains(other.first) || other.contains(first);
  }
  auto operator<=>(const Subnet&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.first);
    visit.internal(2, self.prefix);
  }
};

}  // namespace picket

template <class T>
  requires std::same_as<T, picket::Ipv4> || std::same_as<T, picket::Subnet>
struct fmt::formatter<T> {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", value.text());
  }
};
