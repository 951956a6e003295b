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

std::string at_revision_of(const sched::Object& current, Json patch) {
  patch["metadata"]["resourceVersion"] = std::to_string(sched::metadata_of(current).revision.value);
  return print_json(patch);
}

}  // namespace

std::string patch_between(const sched::Object& current, const sched::Object& wanted) {
  return at_revision_of(current, changes(encode_object(current), encode_object(wanted)));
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
