#include "sched/model/values/quantity.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "base/check.h"
#include "base/text.h"

namespace picket::sched {
namespace {

using Notation = Quantity::Notation;

constexpr std::size_t kTextMax = 64;
// Far more than a pod may ask for, so that every sum can be read back.
constexpr int kDigitsMax = 34;

constexpr std::array<std::string_view, 10> kDecimalUnits = {"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 7> kBinaryUnits = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

struct Scale {
  Notation notation = Notation::kDecimal;
  int tens = 0;
  int kibis = 0;
};

std::optional<Scale> scale_of(std::string_view unit) {
  if (const auto* found = std::ranges::find(kDecimalUnits, unit); found != kDecimalUnits.end()) {
    return Scale{.tens = static_cast<int>(found - kDecimalUnits.begin()) * 3 - 9};
  }
  if (const auto* found = std::ranges::find(kBinaryUnits, unit); found != kBinaryUnits.end()) {
    return Scale{.notation = Notation::kBinary, .kibis = static_cast<int>(found - kBinaryUnits.begin())};
  }
  if (unit.front() != 'e' && unit.front() != 'E') return std::nullopt;
  unit.remove_prefix(unit.substr(1).starts_with('+') && !unit.substr(2).starts_with('-') ? 2 : 1);
  const std::optional<int> tens = parse_integer<int>(unit);
  if (!tens) return std::nullopt;
  return Scale{.notation = Notation::kExponent, .tens = std::clamp(*tens, -1000, 1000)};
}

// A quantity's text, taken apart.
struct Written {
  bool negative = false;
  std::string_view number;
  std::string_view unit;

  explicit Written(std::string_view text) : negative(text.starts_with('-')) {
    if (negative || text.starts_with('+')) text.remove_prefix(1);
    number = text.substr(0, text.find_first_not_of("0123456789."));
    unit = text.substr(number.size());
  }

  [[nodiscard]] bool has_number() const {
    return std::ranges::count(number, '.') <= 1 && number.find_first_not_of('.') != std::string_view::npos;
  }
};

void multiply(std::string& digits, int factor) {
  int carry = 0;
  for (std::size_t i = digits.size(); i-- > 0; carry /= 10) {
    carry += (digits[i] - '0') * factor;
    digits[i] = static_cast<char>('0' + carry % 10);
  }
  digits.insert(0, std::to_string(carry));
}

// Rounds up to a thousandth. Nothing if it is too large.
std::optional<Amount> value_of(std::string_view number, Scale scale) {
  std::string digits(number);
  int shift = scale.tens + 3;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    shift -= static_cast<int>(digits.size() - point);
  }
  for (int i = 0; i < scale.kibis; ++i) multiply(digits, 1024);
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return Amount();

  const int length = static_cast<int>(digits.size()) + shift;
  if (length > kDigitsMax) return std::nullopt;
  const auto kept = static_cast<std::size_t>(std::max(length, 0));
  const bool inexact = digits.find_first_not_of('0', kept) != std::string::npos;
  digits.resize(kept, '0');
  const Amount amount = Amount::from_digits(digits) + Amount::from_milli(inexact ? 1 : 0);
  if (amount.digits().size() > std::size_t{kDigitsMax}) return std::nullopt;  // Rounding carried.
  // Kubernetes clamps these, so a larger one would mean something else there.
  if (scale.notation == Notation::kBinary && amount > kRequestMax) return std::nullopt;
  return amount;
}

std::string likely_fix(const Written& written) {
  constexpr std::string_view kGeneral =
      "write a number and at most one unit, as in 2, 0.5, 100m, 512Mi or 1G";
  if (!written.has_number()) return std::string(kGeneral);
  if (written.unit.starts_with(',')) {
    const Written rest(written.unit.substr(1));
    if (!rest.has_number() || !scale_of(rest.unit)) return std::string(kGeneral);
    const std::string fix = fmt::format("{}.{}", written.number, written.unit.substr(1));
    if (rest.number.size() != 3) return fmt::format("did you mean {}?", fix);
    return fmt::format("did you mean {}{} or {}?", written.number, written.unit.substr(1), fix);
  }
  const std::string_view spaced = trim(written.unit);
  if (scale_of(spaced)) return fmt::format("did you mean {}{}?", written.number, spaced);

  std::string unit(spaced);
  for (char& letter : unit) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (unit.ends_with('B')) unit.pop_back();
  if (unit.empty()) return fmt::format("did you mean {}?", written.number);
  for (std::size_t i = 1; i < kBinaryUnits.size(); ++i) {
    if (unit.front() != kBinaryUnits[i].front()) continue;
    if (unit.substr(1) == "I") return fmt::format("did you mean {}{}?", written.number, kBinaryUnits[i]);
    if (unit.size() > 1) break;
    return fmt::format("did you mean {0}{1} or {0}{2}?", written.number, kBinaryUnits[i],
                       kDecimalUnits[i + 3]);
  }
  return std::string(kGeneral);
}

struct Scaled {
  std::string number;
  std::size_t steps = 0;
};

// In steps of 1000, from thousandths.
Scaled in_decimal(Amount amount) {
  Scaled scaled{amount.digits()};
  for (; scaled.steps + 3 < kDecimalUnits.size() && scaled.number.ends_with("000"); ++scaled.steps) {
    scaled.number.resize(scaled.number.size() - 3);
  }
  return scaled;
}

// In steps of 1024, from units.
std::optional<Scaled> in_binary(Amount amount) {
  if (!amount.is_whole() || amount < Amount::from_units(1024) || amount > kRequestMax) return std::nullopt;
  std::int64_t number = amount.units();
  std::size_t steps = 0;
  for (; number % 1024 == 0; ++steps) number /= 1024;
  return Scaled{std::to_string(number), steps};
}

}  // namespace

Quantity::Quantity(Amount amount, Notation notation) : amount_(amount), notation_(notation) {
  PICKET_CHECK(amount >= Amount());
}

Result<Quantity> Quantity::parse(std::string_view text) {
  text = trim(text);
  if (text.size() > kTextMax) return fail(fmt::format("a quantity has at most {} characters", kTextMax));
  const Written written(text);
  const std::optional<Scale> scale = scale_of(written.unit);
  if (!written.has_number() || !scale) {
    return fail(fmt::format("\"{}\" is not a quantity: {}", printable(text), likely_fix(written)));
  }
  const std::optional<Amount> amount = value_of(written.number, *scale);
  if (written.negative && amount != Amount()) {
    // The code tells it from one that is malformed.
    return fail(Error{fmt::format("\"{}\" must not be negative", text), EDOM});
  }
  if (!amount) return fail(fmt::format("\"{}\" is too large", text));
  return Quantity(*amount, scale->notation);
}

Quantity Quantity::from_bytes(Amount bytes) {
  const std::optional<Scaled> binary = in_binary(bytes);
  if (!binary) return Quantity(bytes);
  const bool smaller = Amount::from_digits(binary->number) < Amount::from_digits(in_decimal(bytes).number);
  return Quantity(bytes, smaller ? Notation::kBinary : Notation::kDecimal);
}

std::string Quantity::readable() const {
  if (amount_.is_whole() || milli() == INT64_MAX) return text();
  std::int64_t number = milli();
  std::size_t steps = 0;
  for (; number % 1024 == 0 && number / 1024 >= 1000; ++steps) number /= 1024;
  if (steps == 0) return text();
  std::string digits = fmt::format("{}.{:03}", number / 1000, number % 1000);
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits + std::string(kBinaryUnits.at(steps));
}

std::string Quantity::text() const {
  if (amount_.is_zero()) return "0";
  if (const auto binary = notation_ == Notation::kBinary ? in_binary(amount_) : std::nullopt) {
    return fmt::format("{}{}", binary->number, kBinaryUnits.at(binary->steps));
  }
  const Scaled decimal = in_decimal(amount_);
  if (notation_ == Notation::kExponent && decimal.steps != 1) {
    return fmt::format("{}e{}", decimal.number, static_cast<int>(decimal.steps) * 3 - 3);
  }
  return fmt::format("{}{}", decimal.number, kDecimalUnits.at(decimal.steps + 2));
}

}  // namespace picket::sched
