#include "sched/model/values/amount.h"

#include <fmt/core.h>

#include "base/check.h"

namespace picket::sched {

Amount Amount::from_digits(std::string_view milli) {
  PICKET_CHECK(milli.size() <= 36);
  Amount amount;
  for (std::size_t i = 0; i < milli.size(); ++i) {
    std::int64_t& half = milli.size() - i > 18 ? amount.high_ : amount.low_;
    half = half * 10 + (milli[i] - '0');
  }
  return amount;
}

std::int64_t Amount::milli() const {
  return *this > from_milli(INT64_MAX) ? INT64_MAX : high_ * kBase + low_;
}

std::int64_t Amount::units() const {
  return *this > from_units(INT64_MAX) ? INT64_MAX : high_ * (kBase / 1000) + (low_ + 999) / 1000;
}

std::string Amount::digits() const {
  PICKET_CHECK(high_ >= 0);
  return high_ == 0 ? std::to_string(low_) : fmt::format("{}{:018}", high_, low_);
}

Amount Amount::times(std::int64_t count) const {
  Amount product;
  for (Amount doubled = *this; count > 0; count /= 2, doubled += doubled) {
    if (count % 2 == 1) product += doubled;
  }
  return product;
}

std::int32_t Amount::holds(Amount part, std::int32_t most) const {
  std::int32_t count = 0;
  for (Amount left = *this; count < most && part <= left;) {
    Amount chunk = part;
    std::int32_t parts = 1;
    for (; parts <= (most - count) / 2 && chunk + chunk <= left; parts *= 2) chunk += chunk;
    left -= chunk;
    count += parts;
  }
  return count;
}

}  // namespace picket::sched
