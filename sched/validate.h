#pragma once

#include <string_view>

#include "sched/objects/object.h"
#include "sched/refusal.h"

namespace picket::sched {

// Fills in an object's defaults and checks all that needs no cluster, so that a client can check a whole
// file before it sends any of it. Doing it twice changes nothing.
Verdict<> normalize(Object& object);

// Each says what is wrong with the text, for flags that end up in objects.
Result<> check_node_name(std::string_view name);
Result<> check_label(std::string_view key, std::string_view value);
Result<> check_resource(const ResourceName& name, const Quantity& amount);

}  // namespace picket::sched
