#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/id.h"

namespace picket {

// An amount of memory, or a difference between two.
using ByteCount = Number<struct ByteCountTag, std::int64_t>;

constexpr ByteCount byte_count(std::size_t bytes) { return ByteCount(static_cast<std::int64_t>(bytes)); }
constexpr ByteCount kibibytes(std::int64_t count) { return ByteCount(count << 10); }
constexpr ByteCount mebibytes(std::int64_t count) { return ByteCount(count << 20); }

constexpr ByteCount operator+(ByteCount a, ByteCount b) { return ByteCount(a.value + b.value); }
constexpr ByteCount operator-(ByteCount a, ByteCount b) { return ByteCount(a.value - b.value); }
constexpr ByteCount operator*(ByteCount a, std::int64_t factor) { return ByteCount(a.value * factor); }
constexpr ByteCount operator/(ByteCount a, std::int64_t divisor) { return ByteCount(a.value / divisor); }
constexpr ByteCount& operator+=(ByteCount& a, ByteCount b) { return a = a + b; }
constexpr ByteCount& operator-=(ByteCount& a, ByteCount b) { return a = a - b; }

// For messages: "12 KiB", "3.5 MiB", "160 MiB".
inline std::string size_text(ByteCount bytes) {
  if (bytes < mebibytes(1)) return fmt::format("{} KiB", (bytes.value + 1023) / 1024);
  const double count = static_cast<double>(bytes.value) / static_cast<double>(mebibytes(1).value);
  return fmt::format("{:.{}f} MiB", count, count < 10 ? 1 : 0);
}

}  // namespace picket
