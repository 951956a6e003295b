#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace picket::store {

// FNV-1a, 64 bits. SQLite checks the shape of its pages, and would not notice a flipped bit within a value.
// To go on with more parts, pass the sum so far.
inline std::uint64_t checksum(std::initializer_list<std::string_view> parts,
                              std::uint64_t sum = 0xcbf29ce484222325) {
  for (const std::string_view part : parts)
    for (const char byte : part) sum = (sum ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return sum;
}

}  // namespace picket::store
