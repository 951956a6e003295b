#pragma once

#include "agent/codec/patch.h"
#include "agent/codec/yaml.h"

// The merge patches that the command line sends.
namespace picket::agent {

// The names, without the values, of the fields that the last `picket apply` of an object set.
inline constexpr const char* kAppliedAnnotation = "picket/applied-fields";

// These two hold only for the revision of `current`, and meet a Conflict at any other.
std::string patch_between(const sched::Object& current, const sched::Object& wanted);
// Sets what the document states, and removes what the last apply stated and this one does not. `object` is
// the document, decoded.
std::string patch_to_apply(const sched::Object& current, const YamlDocument& document,
                           const sched::Object& object);

// The object with a note of what its document states.
sched::Object marked_as_applied(const YamlDocument& document, sched::Object object);
// From JSON or YAML, as people type a patch.
Result<std::string> parse_patch(std::string_view text);

}  // namespace picket::agent
