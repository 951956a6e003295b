#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/boxed.h"

// A type that is stored, sent or shown lists its fields once, and every codec walks that list:
//
//   static void fields(auto& self, auto& visit) {
//     visit(1, "name", self.name);       // Protobuf field number, JSON name, member.
//     visit.internal(2, self.attempt);   // Stored and sent, but no part of the API.
//     visit.skipped({"dnsPolicy"});      // Known, and harmless to leave out: a warning.
//     visit.refused({"volumes"});        // Known, and not honoured: an error, unless it is empty.
//   }
//
// Numbers are for ever: never reuse one, and add to enums and variants only at the end. Text and lists must
// default to empty, since an empty one is not written.
namespace picket {

// Fields that a newer release wrote. A struct with a member `unread` writes them back unchanged.
class Unread {
 public:
  void append(std::string_view fields) {
    if (!fields.empty()) (bytes_ ? *bytes_ : bytes_.emplace()) += fields;
  }
  [[nodiscard]] std::string_view bytes() const {
    return bytes_ ? std::string_view(*bytes_) : std::string_view();
  }
  bool operator==(const Unread&) const = default;

 private:
  Boxed<std::string> bytes_;  // Nearly every struct has an Unread, and nearly all of those are empty.
};

// As a variant's last choice, it stands for any that a newer release added. New choices go just before it.
struct Unrecognized {
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// An enum is spelt by a function `names(Enum)` beside it, which lists its values in order.
template <class... Text>
constexpr auto spellings(Text... text) {
  return std::array<std::string_view, sizeof...(Text)>{text...};
}

template <class Enum>
  requires std::is_enum_v<Enum>
std::string_view name_of(Enum value) {
  const auto index = static_cast<std::size_t>(value);
  return index < names(value).size() ? names(value)[index] : "Unknown";
}

template <class Enum>
std::optional<Enum> named(std::string_view name) {
  for (std::size_t i = 0; i < names(Enum{}).size(); ++i) {
    if (names(Enum{})[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace picket
