#pragma once

#include <string_view>

#include "sched/objects/object.h"
#include "sched/refusal.h"
#include "sched/selector.h"

// A list's `fieldSelector`, as in "involvedObject.name=web,type!=Normal".
namespace picket::agent {

sched::Verdict<sched::Selector> parse_field_selector(std::string_view text, sched::Kind kind);
std::vector<sched::Object> select_objects(const std::vector<sched::Object>& objects,
                                          const sched::Selector& fields);

}  // namespace picket::agent
