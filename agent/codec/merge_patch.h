#pragma once

#include "agent/codec/patch.h"
#include "agent/codec/yaml.h"

// The merge patches that the command line sends.
namespace picket::agent {

// It holds only for the revision of `current`, and meets a Conflict at any other.
std::string patch_between(const sched::Object& current, const sched::Object& wanted);
// From JSON or YAML, as people type a patch.
Result<std::string> parse_patch(std::string_view text);

}  // namespace picket::agent
