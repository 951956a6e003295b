#pragma once

#include <map>

#include "agent/codec/json.h"

// The three forms of patch, on bare JSON.
namespace picket::agent {

// Json finds a key in linear time, so working on it directly would let a large patch stall the leader.
using KeyedMembers = std::map<std::string, Json>;
KeyedMembers keyed(Json json);  // Empty for anything but a map.
Json unkeyed(KeyedMembers members);

// The lists that merge, by their field's name, which means the same wherever it stands. An empty key is that
// of a list of plain values.
std::optional<std::string_view> merge_key_of(std::string_view field);

// RFC 7386: maps merge, null removes, and anything else replaces.
Json merged(const Json& target, const Json& patch);
// Kubernetes' variant, in which some lists merge by a key and members that start with $ are directives.
sched::Verdict<Json> merged_strategically(Json target, Json patch);
// RFC 6902.
sched::Verdict<> check_operations(const Json& operations);
sched::Verdict<Json> after_operations(Json target, const Json& operations);

// Decodes what a patch has made of `object`.
sched::Verdict<Decoded> decode_patched(const sched::Object& object, const Json& whole, Validation validation);

}  // namespace picket::agent
