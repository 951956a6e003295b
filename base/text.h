#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace picket {

// Spells out control characters (C0, DEL and C1), so that text from a user or a process cannot break a log
// line or steer a terminal.
std::string printable(std::string_view text);

// "a,,b" has three parts, and "" has none. The parts point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string_view trim(std::string_view text);
// Of ASCII letters only.
std::string lower(std::string_view text);
std::string to_hex(std::string_view bytes);

// The whole of `text` as a number, or nothing.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), value, base);
  if (fault != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace picket
