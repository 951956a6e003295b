#include "agent/codec/patch.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "agent/codec/patch_forms.h"

namespace picket::agent {
namespace {

sched::Verdict<Json> with_patch(const sched::Object& object, std::string_view text, PatchType type) {
  sched::Verdict<Json> patch = parse_json(text);
  if (!patch) return patch;
  if (type == PatchType::kJson) return after_operations(encode_object(object), *patch);
  if (!patch->is_object())
    return sched::refuse(sched::Reason::kBadRequest, "a merge patch is a map of fields");
  if (type == PatchType::kStrategic) return merged_strategically(encode_object(object), std::move(*patch));
  if (type == PatchType::kMerge)
    return sched::Verdict<Json>(tl::in_place, merged(encode_object(object), *patch));
  return sched::refuse(sched::Reason::kUnsupportedMediaType,
                       "the mesh's leader runs an older picket, which lacks this type of patch");
}

}  // namespace

KeyedMembers keyed(Json json) {
  KeyedMembers members;
  if (!json.is_object()) return members;
  for (auto& [key, value] : json.get_ref<Json::object_t&>()) members.emplace(key, std::move(value));
  return members;
}

Json unkeyed(KeyedMembers members) {
  return object_of({std::make_move_iterator(members.begin()), std::make_move_iterator(members.end())});
}

Json merged(const Json& target, const Json& patch) {
  if (!patch.is_object()) return patch;
  KeyedMembers members = keyed(target);
  for (const auto& [key, value] : keyed(patch)) {
    if (value.is_null()) {
      members.erase(key);
    } else {
      members[key] = merged(members[key], value);
    }
  }
  return unkeyed(std::move(members));
}

sched::Verdict<std::vector<Warning>> check_patch(std::string_view patch, sched::Kind kind,
                                                 Validation validation, PatchType type) {
  if (type == PatchType::kJson) {
    PICKET_TRY(parse_json(patch).and_then(check_operations));
    return std::vector<Warning>();
  }
  const sched::Verdict<Json> alone = with_patch(sched::blank(kind), patch, type);
  if (!alone) return fail(alone.error());
  return PICKET_TRY(decode_manifest(*alone, validation)).warnings;
}

sched::Verdict<Decoded> patched(const sched::Object& object, std::string_view patch, PatchType type,
                                Validation validation) {
  const sched::Verdict<Json> whole = with_patch(object, patch, type);
  if (!whole) return fail(whole.error());
  return decode_patched(object, *whole, validation);
}

sched::Verdict<Decoded> decode_patched(const sched::Object& object, const Json& whole,
                                       Validation validation) {
  if (print_json(whole).size() > kMaxDocumentBytes) {
    return sched::refuse(
        sched::Reason::kRequestEntityTooLarge,
        fmt::format("the patched object would be over the limit of {} MiB", kMaxDocumentBytes >> 20));
  }
  Decoded result = PICKET_TRY(decode_manifest(whole, validation));
  if (sched::ref_of(result.object) == sched::ref_of(object)) return result;
  return sched::refuse(sched::Reason::kBadRequest,
                       "a patch cannot change an object's kind, namespace or name");
}

sched::Verdict<sched::Object> patched(const sched::Object& object, std::string_view patch) {
  return PICKET_TRY(patched(object, patch, PatchType::kMerge, Validation::kIgnore)).object;
}

}  // namespace picket::agent
