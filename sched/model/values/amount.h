#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace picket::sched {

// A signed count of thousandths, 36 digits wide. No request has more than 22, so no sum of them can wrap.
class Amount {
 public:
  constexpr Amount() = default;
  static constexpr Amount from_milli(std::int64_t milli) { return carried(milli / kBase, milli % kBase); }
  static constexpr Amount from_units(std::int64_t units) {
    return carried(units / (kBase / 1000), units % (kBase / 1000) * 1000);
  }
  static Amount from_digits(std::string_view milli);

  // These three are for amounts that are not negative. The first two saturate, and units() rounds up.
  [[nodiscard]] std::int64_t milli() const;
  [[nodiscard]] std::int64_t units() const;
  [[nodiscard]] std::string digits() const;

  [[nodiscard]] constexpr bool is_zero() const { return high_ == 0 && low_ == 0; }
  [[nodiscard]] constexpr bool is_whole() const { return low_ % 1000 == 0; }
  [[nodiscard]] Amount times(std::int64_t count) const;
  // How often a positive `part` fits in this, up to `most`.
  [[nodiscard]] std::int32_t holds(Amount part, std::int32_t most) const;

  constexpr Amount operator+(Amount other) const { return carried(high_ + other.high_, low_ + other.low_); }
  constexpr Amount operator-(Amount other) const { return carried(high_ - other.high_, low_ - other.low_); }
  constexpr Amount& operator+=(Amount other) { return *this = *this + other; }
  constexpr Amount& operator-=(Amount other) { return *this = *this - other; }
  auto operator<=>(const Amount&) const = default;

 private:
  static constexpr std::int64_t kBase = 1'000'000'000'000'000'000;

  constexpr Amount(std::int64_t high, std::int64_t low) : high_(high), low_(low) {}
  static constexpr Amount carried(std::int64_t high, std::int64_t low) {
    if (low < 0) return {high - 1, low + kBase};
    return low < kBase ? Amount(high, low) : Amount(high + 1, low - kBase);
  }

  // high_ * kBase + low_, where 0 <= low_ < kBase. 32-bit ARM has no 128-bit integer.
  std::int64_t high_ = 0;
  std::int64_t low_ = 0;
};

inline constexpr Amount kOneUnit = Amount::from_units(1);
inline constexpr Amount kRequestMax = Amount::from_units(INT64_MAX);

}  // namespace picket::sched
