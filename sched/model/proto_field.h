#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// Kubernetes' protobuf, which `kubectl create` sends. agent/codec turns it into JSON by these rows.
namespace picket::sched {

enum class ProtoValue : std::uint8_t {
  kText,
  kBytes,
  kInteger,
  kFlag,
  kQuantity,
  kIntOrString,
  kMessage,
  kOpaque,   // A message that picket refuses or warns of, so that only its presence matters.
  kIgnored,  // A message that only a server sets.
};

enum class ProtoForm : std::uint8_t {
  kOmitEmpty,  // Go sends it even if it is unset, so an empty or zero value is left out.
  kOptional,   // A pointer in Go, sent only if it is set. Zero and false are values.
  kList,
  kMap,
  kInline,  // In JSON its fields are those of the message that holds it.
};

// No message may hold itself, at any depth: the rows are what bounds the reader's recursion.
struct ProtoField {
  std::string_view message;  // The message of a whole object has the name of its kind.
  int number;
  const char* name;  // In JSON.
  ProtoValue value = ProtoValue::kText;
  ProtoForm form = ProtoForm::kOmitEmpty;
  std::string_view inner;  // The message that it holds.
};

using ProtoFields = std::span<const ProtoField>;

}  // namespace picket::sched
