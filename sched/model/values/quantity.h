#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "sched/model/values/amount.h"

namespace picket::sched {

// An exact amount of a resource, in thousandths, as Kubernetes writes it: "100m", "1.5Gi", "1e3".
class Quantity {
 public:
  enum class Notation : std::uint8_t { kDecimal, kBinary, kExponent };

  Quantity() = default;
  explicit Quantity(Amount amount, Notation notation = Notation::kDecimal);
  // Refuses what is negative or too large. The message quotes the text and gives the likely fix.
  static Result<Quantity> parse(std::string_view text);
  static Quantity from_milli(std::int64_t milli) { return Quantity(Amount::from_milli(milli)); }
  static Quantity from_units(std::int64_t units) { return Quantity(Amount::from_units(units)); }
  // Written with Ki, Mi and Gi where that is exact, unless k, M and G give a smaller number.
  static Quantity from_bytes(Amount bytes);
  static Quantity from_bytes(std::int64_t bytes) { return from_bytes(Amount::from_units(bytes)); }

  [[nodiscard]] Amount amount() const { return amount_; }
  // Both saturate; units() rounds up.
  [[nodiscard]] std::int64_t milli() const { return amount_.milli(); }
  [[nodiscard]] std::int64_t units() const { return amount_.units(); }
  [[nodiscard]] Notation notation() const { return notation_; }
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string to_wire() const { return text(); }
  bool from_wire(std::string_view bytes) {
    const Result<Quantity> parsed = parse(bytes);
    *this = parsed.value_or(Quantity());
    return parsed.has_value();
  }
  // For messages: 4.1Gi, where Kubernetes' form is 4402341478400m.
  [[nodiscard]] std::string readable() const;

  // As in Kubernetes, a sum is written like its first term that is not zero.
  friend Quantity operator+(const Quantity& a, const Quantity& b) {
    return Quantity(a.amount_ + b.amount_, a.amount_.is_zero() ? b.notation_ : a.notation_);
  }
  friend bool operator==(const Quantity& a, const Quantity& b) { return a.amount_ == b.amount_; }
  friend std::strong_ordering operator<=>(const Quantity& a, const Quantity& b) {
    return a.amount_ <=> b.amount_;
  }

 private:
  Amount amount_;
  Notation notation_ = Notation::kDecimal;
};

}  // namespace picket::sched
