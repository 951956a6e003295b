#pragma once

#include <fmt/core.h>

#include <compare>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace picket {

// Text that names one sort of thing, so that a node's name cannot be passed for a pod's.
template <class Tag>
struct Name {
  std::string text;

  Name() = default;
  explicit Name(std::string_view name) : text(name) {}

  [[nodiscard]] bool empty() const { return text.empty(); }
  auto operator<=>(const Name&) const = default;
};

// An id or a counter. Zero means none.
template <class Tag, class Value = std::uint64_t>
struct Number {
  Value value = 0;

  constexpr Number() = default;
  constexpr explicit Number(Value number) : value(number) {}

  [[nodiscard]] constexpr Number next() const { return Number(value + 1); }
  constexpr explicit operator bool() const { return value != 0; }
  auto operator<=>(const Number&) const = default;
};

}  // namespace picket

template <class Tag>
struct std::hash<picket::Name<Tag>> {
  std::size_t operator()(const picket::Name<Tag>& name) const { return std::hash<std::string>()(name.text); }
};

template <class Tag, class Value>
struct std::hash<picket::Number<Tag, Value>> {
  std::size_t operator()(picket::Number<Tag, Value> number) const { return std::hash<Value>()(number.value); }
};

template <class Tag>
struct fmt::formatter<picket::Name<Tag>> {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const picket::Name<Tag>& name, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", name.text);
  }
};

template <class Tag, class Value>
struct fmt::formatter<picket::Number<Tag, Value>> {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(picket::Number<Tag, Value> number, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", number.value);
  }
};
