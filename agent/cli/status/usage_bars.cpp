#include "agent/cli/status/usage_bars.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "base/text.h"

namespace picket::agent {
namespace {

struct BarPart {
  std::string_view meaning;
  std::string_view ascii;
  std::string_view unicode;  // Only what the fonts of the Linux console have too.
  TextStyle style;
};

constexpr std::array<BarPart, 4> kBarParts = {{{"used", "#", "■", TextStyle::kUsed},
                                               {"releasing", "~", "≈", TextStyle::kWarning},
                                               {"stuck", "X", "X", TextStyle::kAlert},
                                               {"idle", ".", "·", TextStyle::kFaint}}};

std::string drawn(const BarPart& part, std::int64_t count, const TerminalStyle& terminal) {
  std::string cells;
  for (std::int64_t i = 0; i < count; ++i) cells += terminal.unicode ? part.unicode : part.ascii;
  return terminal.paint(part.style, cells);
}

// Thousandths saturate at 9 P, and a disk may be larger.
double roughly(const sched::Quantity& amount) {
  return amount.milli() < INT64_MAX ? static_cast<double>(amount.milli()) / 1000
                                    : static_cast<double>(amount.units());
}

std::string_view first_set(std::initializer_list<const char*> variables) {
  for (const char* name : variables) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return {};
}

}  // namespace

std::string TerminalStyle::paint(TextStyle style, std::string_view lines) const {
  constexpr std::array kCodes = {"", "1", "2", "32", "33", "1;31"};
  if (!colour || style == TextStyle::kPlain) return std::string(lines);
  std::vector<std::string> painted;
  for (const std::string_view line : split(lines, '\n')) {
    painted.push_back(
        line.empty() ? ""
                     : fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(style)), line));
  }
  return join(painted, "\n");
}

std::string in_ascii(std::string_view text) {
  std::string shown;
  for (const char byte : printable(text)) {
    const auto code = static_cast<unsigned char>(byte);
    shown += code < 0x80 ? std::string(1, byte) : fmt::format("\\x{:02x}", code);
  }
  return shown;
}

TerminalStyle style_of_output() {
  const std::string locale(first_set({"LC_ALL", "LC_CTYPE", "LANG"}));
  return {.colour =
              isatty(STDOUT_FILENO) == 1 && first_set({"NO_COLOR"}).empty() && first_set({"TERM"}) != "dumb",
          .unicode = strcasestr(locale.c_str(), "UTF-8") != nullptr ||
                     strcasestr(locale.c_str(), "UTF8") != nullptr};
}

double Fill::fraction() const { return limit == sched::Quantity() ? 1 : roughly(used) / roughly(limit); }

std::string bar(const Fill& fill, std::size_t width, const TerminalStyle& terminal) {
  const auto beyond = [](const sched::Quantity& whole, const sched::Quantity& part) {
    return whole > part ? roughly(sched::Quantity(whole.amount() - part.amount())) : 0;
  };
  const std::array parts = {beyond(fill.used, fill.releasing + fill.stuck), roughly(fill.releasing),
                            roughly(fill.stuck), beyond(fill.limit, fill.used)};
  const double total = std::accumulate(parts.begin(), parts.end(), 0.0);
  if (total <= 0) return fmt::format("{:{}}", "", width);

  std::array<std::int64_t, parts.size()> cells{};
  std::ranges::transform(parts, cells.begin(), [&](double part) {
    return part > 0 ? std::max<std::int64_t>(1, std::llround(part / total * static_cast<double>(width))) : 0;
  });
  // The largest parts pay for the rounding.
  const auto excess = [&] {
    return std::reduce(cells.begin(), cells.end()) - static_cast<std::int64_t>(width);
  };
  while (excess() != 0) *std::ranges::max_element(cells) += excess() > 0 ? -1 : 1;

  std::string text;
  for (std::size_t i = 0; i < cells.size(); ++i) text += drawn(kBarParts.at(i), cells.at(i), terminal);
  return text;
}

std::string bar_legend(const TerminalStyle& terminal) {
  std::vector<std::string> entries;
  entries.reserve(kBarParts.size());
  for (const BarPart& part : kBarParts)
    entries.push_back(
        fmt::format("{} {}", drawn(part, 1, terminal), terminal.paint(TextStyle::kFaint, part.meaning)));
  return join(entries, "   ");
}

std::string short_amount(const sched::ResourceName& resource, const sched::Quantity& amount) {
  const std::string& name = resource.text;
  const bool bytes =
      name.ends_with("memory") || name.ends_with("storage") || name.find("hugepages-") != name.npos;
  double size = roughly(amount);
  if (size > 0 && size < 1) return fmt::format("{}m", amount.milli());

  constexpr std::array kDecimal = {"", "k", "M", "G", "T", "P", "E"};
  constexpr std::array kBinary = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
  std::size_t step = 0;
  for (; size >= 999.5 && step + 1 < kDecimal.size(); ++step) size /= bytes ? 1024 : 1000;
  // A unit of two letters leaves room for one decimal only below 10, and 1000Mi becomes 1Gi.
  if (bytes && (size >= 10 || size < 1)) size = std::round(size);
  const int digits = bytes && size < 10 ? 2 : 3;
  return fmt::format("{:.{}g}{}", size, digits, (bytes ? kBinary : kDecimal).at(step));
}

std::string used_of_limit(const sched::ResourceName& resource, const Fill& fill) {
  return fmt::format("{}/{}", short_amount(resource, fill.used), short_amount(resource, fill.limit));
}

}  // namespace picket::agent
