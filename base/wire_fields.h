#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Protobuf's framing, behind a header that does not include protobuf.
namespace picket::wire {

enum class Form : std::uint8_t { kVarint, kBytes, kOther };

struct Field {
  int number = 0;
  Form form = Form::kOther;
  std::uint64_t varint = 0;
  std::string_view bytes;
  std::string_view whole;  // With its tag.
};

// The fields point into `message`. Nothing if it is malformed, or has more than `most`.
std::optional<std::vector<Field>> split_fields(std::string_view message, std::size_t most = SIZE_MAX);

// The numbers of a packed repeated field. Nothing if it is malformed.
std::optional<std::vector<std::uint64_t>> split_varints(std::string_view packed);

void append_varint(std::string& message, int number, std::uint64_t value);
void append_bytes(std::string& message, int number, std::string_view bytes);

}  // namespace picket::wire
