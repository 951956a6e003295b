#include "sched/model/values/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace picket::sched {
namespace {

bool is_lower_or_digit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool is_letter_or_digit(char c) { return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z'); }

bool is_word(std::string_view text, bool (*is_plain)(char), std::string_view inner) {
  return !text.empty() && is_plain(text.front()) && is_plain(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return is_plain(c) || inner.find(c) != inner.npos; });
}

bool is_dns_label(std::string_view text) { return is_word(text, is_lower_or_digit, "-"); }

Result<> check_form(std::string_view text, std::size_t length_max, bool sound, std::string_view allowed) {
  if (text.empty()) return fail("must not be empty");
  if (text.size() > length_max) {
    return fail(fmt::format("{} must have at most {} characters", in_quotes(text), length_max));
  }
  if (sound) return {};
  return fail(fmt::format("{} must consist of {}, and start and end with a letter or a digit",
                          in_quotes(text), allowed));
}

Result<> check_word(std::string_view text) {
  return check_form(text, kLabelLengthMax, is_word(text, is_letter_or_digit, "-_."),
                    "letters, digits, '-', '_' and '.'");
}

}  // namespace

Result<> check_dns_label(std::string_view name) {
  return check_form(name, kLabelLengthMax, is_dns_label(name), "lower-case letters, digits and '-'");
}

Result<> check_dns_name(std::string_view name, std::size_t length_max) {
  const bool sound = name.size() <= length_max && std::ranges::all_of(split(name, '.'), is_dns_label);
  return check_form(name, length_max, sound, "lower-case letters, digits, '-' and '.'");
}

Result<> check_label_key(std::string_view key) {
  const std::size_t slash = key.find('/');
  if (slash == std::string_view::npos) return check_word(key);
  const auto within = [&](std::string_view part) {
    return [=](const Error& error) {
      return Error{fmt::format("{} of {}: {}", part, in_quotes(key), error.message)};
    };
  };
  PICKET_TRY(check_dns_name(key.substr(0, slash)).map_error(within("the prefix")));
  return check_word(key.substr(slash + 1)).map_error(within("the name"));
}

Result<> check_label_value(std::string_view value) { return value.empty() ? Result<>() : check_word(value); }

std::string in_quotes(std::string_view text) {
  if (text.size() <= kNameLengthMax) return fmt::format("\"{}\"", printable(text));
  std::size_t cut = kLabelLengthMax;
  while (cut > 0 && (static_cast<unsigned char>(text[cut]) & 0xC0U) == 0x80U)
    --cut;  // Not within a character.
  return fmt::format("\"{}...\"", printable(text.substr(0, cut)));
}

}  // namespace picket::sched
