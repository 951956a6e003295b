#include "agent/codec/kubernetes_protobuf.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "agent/codec/base64.h"
#include "agent/codec/patch_forms.h"
#include "agent/codec/protobuf_messages.h"
#include "base/wire_fields.h"
#include "sched/model/descriptor.h"

namespace picket::agent {
namespace {

using sched::ProtoField;
using sched::ProtoForm;
using sched::ProtoValue;

const ProtoField* proto_field(std::string_view message, int number) {
  static const auto rows = [] {
    std::map<std::pair<std::string_view, int>, const ProtoField*> all;
    const auto add = [&](sched::ProtoFields fields) {
      for (const ProtoField& field : fields)
        PICKET_CHECK(all.emplace(std::pair(field.message, field.number), &field).second);
    };
    add(shared_proto_fields());
    for (const sched::KindInfo& kind : sched::all_kinds())
      add(sched::descriptor_of(kind.kind).proto_fields());
    return all;
  }();
  const auto found = rows.find({message, number});
  return found == rows.end() ? nullptr : found->second;
}

// Messages go by name, which a kind of another API group may have too.
bool is_read_from_protobuf(std::string_view api_version, std::string_view name) {
  constexpr auto kRequests = spellings("DeleteOptions", "Eviction", "Scale", "SelfSubjectReview",
                                       "SelfSubjectRulesReview", "SelfSubjectAccessReview");
  return std::ranges::count(kRequests, name) > 0 ||
         std::ranges::any_of(sched::all_kinds(), [&](const sched::KindInfo& kind) {
           return kind.name == name && (api_version.empty() || api_version == kind.api_version) &&
                  !sched::descriptor_of(kind.kind).proto_fields().empty();
         });
}

// What Go sends for a field that is no pointer and was never set.
bool is_zero_value(ProtoValue type, const Json& value) {
  if (value.is_string()) return value == (type == ProtoValue::kQuantity ? "0" : "");
  return value.empty() || value == 0 || value == false;
}

tl::unexpected<sched::Refusal> bad_protobuf(std::string_view why) {
  return sched::refuse(sched::Reason::kBadRequest, fmt::format("bad protobuf: {}", why));
}

bool says_host_pod(const Json& object) {
  const Json::json_pointer annotations("/metadata/annotations");
  if (!object.contains(annotations)) return false;
  // `kubectl create job --from` copies a stored template.
  return object.at(annotations).value(kHostPodAnnotation, "") == "true" ||
         object.at(annotations).contains("cronjob.kubernetes.io/instantiate");
}

// In JSON a blank image is refused, lest an unset variable run a command on the node itself.
sched::Verdict<> check_images(const Json& object) {
  const auto spec = object.find("spec");
  if (spec == object.end() || says_host_pod(object)) return {};
  for (const char* inner : {"template", "jobTemplate"}) {
    if (spec->contains(inner)) return check_images(spec->at(inner));
  }
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : spec->value(list, Json::array())) {
      if (container.contains("image")) continue;
      return sched::refuse(
          sched::Reason::kInvalid,
          fmt::format("a container has no image, and protobuf cannot tell that from a blank one: "
                      "to run on the node itself, add the annotation {}: \"true\"",
                      kHostPodAnnotation));
    }
  }
  return {};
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
      if (known->form == ProtoForm::kInline) {
        PICKET_TRY(read(known->inner, field.bytes, members));
      } else if (known->form == ProtoForm::kMap) {
        const auto [key, value] = PICKET_TRY(pair_in(field.bytes));
        maps[known->name][std::string(key)] = PICKET_TRY(json_of(*known, {.bytes = value}));
      } else if (Json value = PICKET_TRY(json_of(*known, field)); known->form == ProtoForm::kList) {
        members[known->name].push_back(std::move(value));
      } else if (known->form == ProtoForm::kOptional || !is_zero_value(known->value, value)) {
        members[known->name] = std::move(value);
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

  sched::Verdict<Json> json_of(const ProtoField& known, const wire::Field& field) {
    switch (known.value) {
      case ProtoValue::kText:
        return Json(field.bytes);
      case ProtoValue::kBytes:
        return Json(to_base64(field.bytes));
      case ProtoValue::kInteger:
        return Json(static_cast<std::int64_t>(field.varint));
      case ProtoValue::kFlag:
        return Json(field.varint != 0);
      case ProtoValue::kQuantity:
        return Json(PICKET_TRY(pair_in(field.bytes)).front());
      case ProtoValue::kIntOrString:
        return int_or_string_in(field.bytes);
      case ProtoValue::kOpaque:
        return field.bytes.empty() ? Json::object() : object_of({{"protobuf", to_base64(field.bytes)}});
      case ProtoValue::kIgnored:
        return Json();
      case ProtoValue::kMessage:
        break;
    }
    KeyedMembers members;
    PICKET_TRY(read(known.inner, field.bytes, members));
    return unkeyed(std::move(members));
  }

  // Field 1 says which of the other two counts.
  sched::Verdict<Json> int_or_string_in(std::string_view bytes) {
    std::array<wire::Field, 3> parts;
    for (const wire::Field& field : PICKET_TRY(fields_in(bytes))) {
      if (field.number > 3 || field.form != (field.number == 3 ? wire::Form::kBytes : wire::Form::kVarint))
        return bad_protobuf("an IntOrString has a field of the wrong type");
      parts.at(static_cast<std::size_t>(field.number - 1)) = field;
    }
    return parts[0].varint == 0 ? Json(static_cast<std::int64_t>(parts[1].varint)) : Json(parts[2].bytes);
  }

  std::size_t fields_left_ = kMaxFields;
};

}  // namespace

sched::Verdict<std::string> protobuf_as_json(std::string_view body, bool is_new) {
  constexpr std::string_view kMagic("k8s\0", 4);
  if (!body.starts_with(kMagic)) return bad_protobuf("it does not start as Kubernetes' does");
  ProtoReader reader;
  const auto [type, object] = PICKET_TRY(reader.pair_in(body.substr(kMagic.size())));
  const auto [api_version, kind] = PICKET_TRY(reader.pair_in(type));
  if (!is_read_from_protobuf(api_version, kind)) {
    return sched::refuse(
        sched::Reason::kUnsupportedMediaType,
        fmt::format("picket reads no {} from protobuf: send JSON, as `kubectl apply -f` does",
                    kind.substr(0, 60)));
  }
  KeyedMembers members;
  PICKET_TRY(reader.read("TypeMeta", type, members));
  PICKET_TRY(reader.read(kind, object, members));
  const Json json = unkeyed(std::move(members));
  // A stored pod's containers cannot change.
  if (kind != "Pod" || is_new) PICKET_TRY(check_images(json));
  return print_json(json);
}

}  // namespace picket::agent
