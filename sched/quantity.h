#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace picket::sched {

// An exact amount of a resource, in thousandths, as Kubernetes writes it: "100m", "1.5Gi", "1e3".
class Quantity {
 public:
  Quantity() = default;
  // Refuses what is negative or too large. The message quotes the text and gives the likely fix.
  static Result<Quantity> parse(std::string_view text);
  static Quantity from_milli(std::int64_t milli);
  static Quantity from_units(std::int64_t units);
  static Quantity from_bytes(std::int64_t bytes);  // Written with Ki, Mi and Gi where that is exact.

  // Both saturate; units() rounds up.
  [[nodiscard]] std::int64_t milli() const;
  [[nodiscard]] std::int64_t units() const;
  [[nodiscard]] std::string text() const;

  friend bool operator==(const Quantity& a, const Quantity& b);
  friend std::strong_ordering operator<=>(const Quantity& a, const Quantity& b);
};

}  // namespace picket::sched
