#pragma once

#include <string>
#include <type_traits>

#include "base/byte_count.h"
#include "base/wire.h"

// About how much memory a value takes, from its list of fields (base/schema.h). A few bytes of text can
// decode to a struct of hundreds, so limits on memory go by this and not by the size of a request.
namespace picket {

inline constexpr std::size_t kAllocationOverhead = 16;
inline constexpr std::size_t kTreeNodeOverhead = 48;

template <class T>
std::size_t heap_bytes_of(const T& value) {
  std::size_t bytes = 0;
  if constexpr (std::is_same_v<T, std::string>) {
    constexpr std::size_t kInlineMax = 15;
    if (value.size() > kInlineMax) bytes = value.size() + kAllocationOverhead;
  } else if constexpr (wire::kIs<T, Name>) {
    bytes = heap_bytes_of(value.text);
  } else if constexpr (wire::kIs<T, std::optional>) {
    if (value) bytes = heap_bytes_of(*value);
  } else if constexpr (wire::kIs<T, Boxed>) {
    if (value) bytes = sizeof *value + kAllocationOverhead + heap_bytes_of(*value);
  } else if constexpr (wire::kIs<T, std::vector>) {
    for (const auto& element : value) bytes += sizeof element + heap_bytes_of(element);
  } else if constexpr (wire::kIs<T, std::map>) {
    for (const auto& entry : value)
      bytes += kTreeNodeOverhead + sizeof entry + heap_bytes_of(entry.first) + heap_bytes_of(entry.second);
  } else if constexpr (!std::is_trivially_copyable_v<T>) {
    wire::for_each_member(value, [&](int /*number*/, const auto& member) { bytes += heap_bytes_of(member); });
  }
  return bytes;
}

template <class T>
ByteCount footprint_of(const T& value) {
  return byte_count(sizeof value + heap_bytes_of(value));
}

}  // namespace picket
