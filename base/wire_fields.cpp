#include "base/wire_fields.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <array>

namespace picket::wire {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr std::size_t kFieldsUsually = 8;

void append_header(std::string& message, int number, WireFormatLite::WireType type, std::uint64_t value) {
  std::array<std::uint8_t, 16> header{};
  std::uint8_t* end = WireFormatLite::WriteTagToArray(number, type, header.data());
  end = CodedOutputStream::WriteVarint64ToArray(value, end);
  message.append(reinterpret_cast<const char*>(header.data()), static_cast<std::size_t>(end - header.data()));
}

}  // namespace

std::optional<std::vector<Field>> split_fields(std::string_view message, std::size_t most) {
  CodedInputStream input(reinterpret_cast<const std::uint8_t*>(message.data()),
                         static_cast<int>(message.size()));
  const auto position = [&] { return static_cast<std::size_t>(input.CurrentPosition()); };
  std::vector<Field> fields;
  fields.reserve(kFieldsUsually);
  for (std::size_t start = 0; start < message.size(); start = position()) {
    const std::uint32_t tag = input.ReadTag();
    Field field{.number = WireFormatLite::GetTagFieldNumber(tag)};
    if (field.number == 0 || fields.size() == most) return std::nullopt;

    const WireFormatLite::WireType type = WireFormatLite::GetTagWireType(tag);
    if (type == WireFormatLite::WIRETYPE_VARINT) {
      field.form = Form::kVarint;
      if (!input.ReadVarint64(&field.varint)) return std::nullopt;
    } else if (type == WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      field.form = Form::kBytes;
      int size = 0;
      if (!input.ReadVarintSizeAsInt(&size)) return std::nullopt;
      field.bytes = message.substr(position(), static_cast<std::size_t>(size));
      if (!input.Skip(size)) return std::nullopt;
    } else if (!WireFormatLite::SkipField(&input, tag)) {
      return std::nullopt;
    }
    field.whole = message.substr(start, position() - start);
    fields.push_back(field);
  }
  return fields;
}

std::optional<std::vector<std::uint64_t>> split_varints(std::string_view packed) {
  CodedInputStream input(reinterpret_cast<const std::uint8_t*>(packed.data()),
                         static_cast<int>(packed.size()));
  std::vector<std::uint64_t> numbers;
  while (static_cast<std::size_t>(input.CurrentPosition()) < packed.size()) {
    if (!input.ReadVarint64(&numbers.emplace_back())) return std::nullopt;
  }
  return numbers;
}

void append_varint(std::string& message, int number, std::uint64_t value) {
  append_header(message, number, WireFormatLite::WIRETYPE_VARINT, value);
}

void append_bytes(std::string& message, int number, std::string_view bytes) {
  append_header(message, number, WireFormatLite::WIRETYPE_LENGTH_DELIMITED, bytes.size());
  message += bytes;
}

}  // namespace picket::wire
