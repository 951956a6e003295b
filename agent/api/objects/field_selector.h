#pragma once

#include <string_view>

#include "sched/model/object.h"
#include "sched/model/values/refusal.h"
#include "sched/model/values/selector.h"

// A list's `labelSelector`, and its `fieldSelector`, as in "involvedObject.name=web,type!=Normal".
namespace picket::agent {

sched::Verdict<sched::Selector> parse_label_selector(std::string_view text);
sched::Verdict<sched::Selector> parse_field_selector(std::string_view text, sched::Kind kind);
std::vector<sched::Object> select_objects(const std::vector<sched::Object>& objects,
                                          const sched::Selector& fields);

}  // namespace picket::agent
