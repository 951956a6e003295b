#pragma once

#include "agent/codec/json.h"

// Changing an object by a patch.
namespace picket::agent {

enum class PatchType : std::uint8_t { kMerge, kStrategic, kJson };
constexpr auto names(PatchType) {
  return spellings("application/merge-patch+json", "application/strategic-merge-patch+json",
                   "application/json-patch+json");
}
inline constexpr const char* kMergePatchType = names(PatchType{}).front().data();
inline constexpr const char* kApplyPatchType = "application/apply-patch+yaml";

// What can be checked with no stored object: a merge's fields, as those of a manifest, or a JSON patch's
// form.
sched::Verdict<std::vector<Warning>> check_patch(std::string_view patch, sched::Kind kind,
                                                 Validation validation, PatchType type = PatchType::kMerge);
sched::Verdict<Decoded> patched(const sched::Object& object, std::string_view patch, PatchType type,
                                Validation validation);
// By a merge patch, heedless of unknown fields.
sched::Verdict<sched::Object> patched(const sched::Object& object, std::string_view patch);

}  // namespace picket::agent
