#include "agent/codec/merge_patch.h"

#include <nlohmann/json.hpp>

#include "agent/codec/patch_forms.h"

namespace picket::agent {
namespace {

// A map that is gone goes key by key, which spares the keys that a newer release added to it.
Json changes(const Json& before, const Json& after) {
  KeyedMembers old = keyed(before);
  if (!after.is_object() && (old.empty() || !after.is_null())) return after;
  KeyedMembers members = keyed(after);
  for (const auto& [key, value] : old) {
    Json& member = members[key];
    if (member == value) {
      members.erase(key);
    } else {
      member = changes(value, member);
    }
  }
  return unkeyed(std::move(members));
}

// The decoded values of the fields that are written. One that is empty, or was not taken, comes out as null.
KeyedMembers stated_fields(const Json& written, const Json& decoded) {
  KeyedMembers values = keyed(decoded);
  KeyedMembers members;
  for (const auto& [key, value] : keyed(written)) {
    if (value.is_object()) {
      KeyedMembers inner = stated_fields(value, values[key]);
      if (!inner.empty()) members[key] = unkeyed(std::move(inner));
    } else if (!value.is_null()) {
      members[key] = std::move(values[key]);
    }
  }
  return members;
}

Json settings_in(const YamlDocument& document, const sched::Object& object) {
  Json unsettable = object_of({{"apiVersion", nullptr}, {"kind", nullptr}, {"status", nullptr}});
  for (const char* key : {"name", "generateName", "namespace", "uid", "resourceVersion", "creationTimestamp",
                          "deletionTimestamp", "deletionGracePeriodSeconds"}) {
    unsettable["metadata"][key] = nullptr;
  }
  unsettable["metadata"]["annotations"][kAppliedAnnotation] = nullptr;
  // A queue's state is the one part of a status that a caller sets.
  if (holds<sched::Queue>(object))
    unsettable["status"] = object_of({{"allocated", nullptr}, {"deserved", nullptr}});
  Json written = merged(document.json(), unsettable);
  const auto* secret = object_cast<sched::Secret>(&object);
  if (secret == nullptr || secret->string_data.empty())
    return unkeyed(stated_fields(written, encode_object(object)));

  // It is stored under `data`, which is where a later apply must remove it.
  sched::Secret stored = *secret;
  for (const auto& [key, text] : secret->string_data) stored.data[key] = sched::Blob(text);
  const Json moved = written["stringData"];
  written = merged(written, object_of({{"data", moved}, {"stringData", nullptr}}));
  return unkeyed(stated_fields(written, encode_object(stored)));
}

// The same maps, with true for every other value.
Json outline_of(const Json& settings) {
  if (!settings.is_object()) return true;
  KeyedMembers members = keyed(settings);
  for (auto& [key, value] : members) value = outline_of(value);
  return unkeyed(std::move(members));
}

// Adds a null for each field of the outline that the settings lack. What others put beside it stays.
Json with_removals(const Json& settings, const Json& outline) {
  if (!outline.is_object() || !(settings.is_object() || settings.is_null())) return settings;
  KeyedMembers members = keyed(settings);
  for (const auto& [key, inner] : keyed(outline)) members[key] = with_removals(members[key], inner);
  return unkeyed(std::move(members));
}

std::string at_revision_of(const sched::Object& current, Json patch) {
  patch["metadata"]["resourceVersion"] = std::to_string(sched::metadata_of(current).revision.value);
  return print_json(patch);
}

}  // namespace

std::string patch_between(const sched::Object& current, const sched::Object& wanted) {
  return at_revision_of(current, changes(encode_object(current), encode_object(wanted)));
}

std::string patch_to_apply(const sched::Object& current, const YamlDocument& document,
                           const sched::Object& object) {
  const Json settings = settings_in(document, object);
  sched::Labels annotations = sched::metadata_of(current).annotations;
  const sched::Verdict<Json> last = parse_json(annotations[kAppliedAnnotation]);
  Json patch = last ? with_removals(settings, outline_of(*last)) : settings;
  patch["metadata"]["annotations"][kAppliedAnnotation] = print_json(outline_of(settings));
  return at_revision_of(current, std::move(patch));
}

sched::Object marked_as_applied(const YamlDocument& document, sched::Object object) {
  std::string outline = print_json(outline_of(settings_in(document, object)));
  sched::metadata_of(object).annotations[kAppliedAnnotation] = std::move(outline);
  return object;
}

Result<std::string> parse_patch(std::string_view text) {
  const auto documents = parse_yaml(text);
  if (!documents) return fail(documents.error().message);
  if (documents->size() != 1 || !documents->front().json().is_object()) {
    return fail(R"(a patch is one map of fields, such as {"spec": {"weight": 2}})");
  }
  return print_json(documents->front().json());
}

}  // namespace picket::agent
