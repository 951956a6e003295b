#pragma once

#include <string>
#include <string_view>

#include "sched/model/values/resources.h"

// The bars, colours and amounts of the status screen.
namespace picket::agent {

enum class TextStyle : std::uint8_t { kPlain, kHeading, kFaint, kUsed, kWarning, kAlert };

// What a terminal can show. The screen gives the same information without colour or Unicode.
struct TerminalStyle {
  bool colour = false;
  bool unicode = false;

  // `lines` may be several, and must be safe for a terminal already.
  [[nodiscard]] std::string paint(TextStyle style, std::string_view lines) const;
};

// As printable(), and with nothing past ASCII, which a terminal that is not in UTF-8 may take for control
// codes.
std::string in_ascii(std::string_view text);

// Of standard output, by NO_COLOR, TERM and the locale.
TerminalStyle style_of_output();

// `releasing` and `stuck` are parts of `used`.
struct Fill {
  sched::Quantity limit;
  sched::Quantity used;
  sched::Quantity releasing;
  sched::Quantity stuck;

  // used / limit, or 1 if the limit is zero.
  [[nodiscard]] double fraction() const;
};

// Exactly `width` columns, which must be at least 4. Every part above zero gets at least one column.
std::string bar(const Fill& fill, std::size_t width, const TerminalStyle& terminal);
std::string bar_legend(const TerminalStyle& terminal);

// Rounded to five columns at most: "250m", "1.25", "7.8Gi". `resource` may be a quota's key.
std::string short_amount(const sched::ResourceName& resource, const sched::Quantity& amount);
// "1.5/4"
std::string used_of_limit(const sched::ResourceName& resource, const Fill& fill);

}  // namespace picket::agent
