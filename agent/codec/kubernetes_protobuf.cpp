#include "agent/codec/kubernetes_protobuf.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "agent/codec/base64.h"
#include "agent/codec/patch_forms.h"
#include "base/wire_fields.h"

namespace picket::agent {
namespace {

enum class ProtoValue : std::uint8_t { kText, kBytes, kInteger, kFlag, kQuantity, kMessage, kIgnored };
enum class ProtoCount : std::uint8_t { kOne, kList, kMap };

struct ProtoField {
  std::string_view message;
  int number;
  const char* name;
  ProtoValue value = ProtoValue::kText;
  ProtoCount count = ProtoCount::kOne;
  std::string_view inner;  // The message that it holds.
};

// Kubernetes' field numbers. No message holds itself, so this table bounds the depth. A kind is one that has
// `metadata`, or DeleteOptions.
const std::vector<ProtoField>& proto_fields() {
  using enum ProtoValue;
  using enum ProtoCount;
  static const std::vector<ProtoField> table = {
      {"TypeMeta", 1, "apiVersion"},
      {"TypeMeta", 2, "kind"},
      {"ObjectMeta", 1, "name"},
      {"ObjectMeta", 2, "generateName"},
      {"ObjectMeta", 3, "namespace"},
      {"ObjectMeta", 5, "uid"},
      {"ObjectMeta", 6, "resourceVersion"},
      {"ObjectMeta", 8, "creationTimestamp", kIgnored},
      {"ObjectMeta", 9, "deletionTimestamp", kIgnored},
      {"ObjectMeta", 11, "labels", kText, kMap},
      {"ObjectMeta", 12, "annotations", kText, kMap},
      {"ObjectMeta", 13, "ownerReferences", kMessage, kList, "OwnerReference"},
      {"ObjectMeta", 14, "finalizers", kText, kList},
      {"OwnerReference", 1, "kind"},
      {"OwnerReference", 3, "name"},
      {"OwnerReference", 4, "uid"},
      {"OwnerReference", 5, "apiVersion"},
      {"OwnerReference", 6, "controller", kFlag},
      {"OwnerReference", 7, "blockOwnerDeletion", kFlag},
      {"Namespace", 1, "metadata", kMessage, kOne, "ObjectMeta"},
      {"Namespace", 3, "status", kIgnored},
      {"ResourceQuota", 1, "metadata", kMessage, kOne, "ObjectMeta"},
      {"ResourceQuota", 2, "spec", kMessage, kOne, "ResourceQuotaSpec"},
      {"ResourceQuota", 3, "status", kIgnored},
      {"ResourceQuotaSpec", 1, "hard", kQuantity, kMap},
      {"ResourceQuotaSpec", 2, "scopes", kText, kList},
      {"ResourceQuotaSpec", 3, "scopeSelector", kMessage, kOne, "ScopeSelector"},
      {"ScopeSelector", 1, "matchExpressions", kMessage, kList, "ScopeRequirement"},
      {"ScopeRequirement", 1, "scopeName"},
      {"ScopeRequirement", 2, "operator"},
      {"ScopeRequirement", 3, "values", kText, kList},
      {"PriorityClass", 1, "metadata", kMessage, kOne, "ObjectMeta"},
      {"PriorityClass", 2, "value", kInteger},
      {"PriorityClass", 3, "globalDefault", kFlag},
      {"PriorityClass", 4, "description"},
      {"PriorityClass", 5, "preemptionPolicy"},
      {"ConfigMap", 1, "metadata", kMessage, kOne, "ObjectMeta"},
      {"ConfigMap", 2, "data", kText, kMap},
      {"ConfigMap", 3, "binaryData", kBytes, kMap},
      {"ConfigMap", 4, "immutable", kFlag},
      {"Secret", 1, "metadata", kMessage, kOne, "ObjectMeta"},
      {"Secret", 2, "data", kBytes, kMap},
      {"Secret", 3, "type"},
      {"Secret", 4, "stringData", kText, kMap},
      {"Secret", 5, "immutable", kFlag},
      {"DeleteOptions", 1, "gracePeriodSeconds", kInteger},
      {"DeleteOptions", 2, "preconditions", kMessage, kOne, "Preconditions"},
      {"DeleteOptions", 3, "orphanDependents", kFlag},
      {"DeleteOptions", 4, "propagationPolicy"},
      {"DeleteOptions", 5, "dryRun", kText, kList},
      {"Preconditions", 1, "uid"},
      {"Preconditions", 2, "resourceVersion"},
  };
  return table;
}

const ProtoField* proto_field(std::string_view message, int number) {
  const auto found = std::ranges::find_if(proto_fields(), [&](const ProtoField& each) {
    return each.message == message && each.number == number;
  });
  return found == proto_fields().end() ? nullptr : &*found;
}

tl::unexpected<sched::Refusal> bad_protobuf(std::string_view why) {
  return sched::refuse(sched::Reason::kBadRequest, fmt::format("bad protobuf: {}", why));
}

class ProtoReader {
 public:
  // The first two fields, as of an envelope or a map's entry. One that is absent is empty.
  sched::Verdict<std::array<std::string_view, 2>> pair_in(std::string_view bytes) {
    std::array<std::string_view, 2> pair;
    for (const wire::Field& field : PICKET_TRY(fields_in(bytes))) {
      if (field.number > 2) continue;
      if (field.form != wire::Form::kBytes) return bad_protobuf("a number stands for text");
      pair.at(static_cast<std::size_t>(field.number - 1)) = field.bytes;
    }
    return pair;
  }

  sched::Verdict<> read(std::string_view message, std::string_view bytes, KeyedMembers& members) {
    std::map<std::string, KeyedMembers> maps;
    for (const wire::Field& field : PICKET_TRY(fields_in(bytes))) {
      const ProtoField* const known = proto_field(message, field.number);
      // Go writes even the fields that are not set.
      if (known == nullptr && field.form != wire::Form::kOther && field.varint == 0 && field.bytes.empty())
        continue;
      if (known == nullptr)
        return bad_protobuf(fmt::format("picket reads field {} of {} only from JSON", field.number, message));
      const bool numeric = known->value == ProtoValue::kInteger || known->value == ProtoValue::kFlag;
      if (field.form != (numeric ? wire::Form::kVarint : wire::Form::kBytes))
        return bad_protobuf(fmt::format("{} of {} has the wrong type", known->name, message));
      if (known->count == ProtoCount::kMap) {
        const auto [key, value] = PICKET_TRY(pair_in(field.bytes));
        PICKET_TRY(read_value(*known, {.bytes = value}, maps[known->name][std::string(key)]));
      } else {
        Json& member = members[known->name];
        PICKET_TRY(
            read_value(*known, field, known->count == ProtoCount::kList ? member.emplace_back() : member));
      }
    }
    for (auto& [name, map] : maps) members[name] = unkeyed(std::move(map));
    return {};
  }

 private:
  // Two bytes make a field, so the size of a request is no bound on memory.
  static constexpr std::size_t kMaxFields = 100'000;

  sched::Verdict<std::vector<wire::Field>> fields_in(std::string_view bytes) {
    std::optional<std::vector<wire::Field>> fields = wire::split_fields(bytes, fields_left_);
    if (!fields) return bad_protobuf(fmt::format("it is malformed, or has over {} fields", kMaxFields));
    fields_left_ -= fields->size();
    return std::move(*fields);
  }

  sched::Verdict<> read_value(const ProtoField& known, const wire::Field& field, Json& value) {
    if (known.value == ProtoValue::kText) value = field.bytes;
    if (known.value == ProtoValue::kBytes) value = to_base64(field.bytes);
    if (known.value == ProtoValue::kInteger) value = static_cast<std::int64_t>(field.varint);
    if (known.value == ProtoValue::kFlag) value = field.varint != 0;
    if (known.value == ProtoValue::kQuantity) value = PICKET_TRY(pair_in(field.bytes)).front();
    if (known.value != ProtoValue::kMessage) return {};
    KeyedMembers members;
    PICKET_TRY(read(known.inner, field.bytes, members));
    value = unkeyed(std::move(members));
    return {};
  }

  std::size_t fields_left_ = kMaxFields;
};

}  // namespace

sched::Verdict<std::string> protobuf_as_json(std::string_view body) {
  constexpr std::string_view kMagic("k8s\0", 4);
  if (!body.starts_with(kMagic)) return bad_protobuf("it does not start as Kubernetes' does");
  ProtoReader reader;
  const auto [type, object] = PICKET_TRY(reader.pair_in(body.substr(kMagic.size())));
  const std::string_view kind = PICKET_TRY(reader.pair_in(type)).back();
  const ProtoField* const first = proto_field(kind, 1);
  if (kind != "DeleteOptions" && (first == nullptr || first->inner != "ObjectMeta")) {
    return sched::refuse(
        sched::Reason::kUnsupportedMediaType,
        fmt::format("picket reads no {} from protobuf: send JSON, as `kubectl apply -f` does",
                    kind.substr(0, 60)));
  }
  KeyedMembers members;
  PICKET_TRY(reader.read("TypeMeta", type, members));
  PICKET_TRY(reader.read(kind, object, members));
  return print_json(unkeyed(std::move(members)));
}

}  // namespace picket::agent
