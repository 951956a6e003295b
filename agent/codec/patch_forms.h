#pragma once

#include <map>

#include "agent/codec/json.h"

// The three forms of patch, on bare JSON.
namespace picket::agent {

// Json finds a key in linear time, so working on it directly would let a large patch stall the leader.
using KeyedMembers = std::map<std::string, Json>;
KeyedMembers keyed(Json json);  // Empty for anything but a map.
Json unkeyed(KeyedMembers members);

// RFC 7386: maps merge, null removes, and anything else replaces.
Json merged(const Json& target, const Json& patch);
// Kubernetes' variant, in which some lists merge by a key and members that start with $ are directives.
sched::Verdict<Json> merged_strategically(Json target, Json patch);
// RFC 6902.
sched::Verdict<> check_operations(const Json& operations);
sched::Verdict<Json> after_operations(Json target, const Json& operations);

}  // namespace picket::agent
