#pragma once

#include <string>

#include "sched/model/object.h"

namespace picket::agent {

// The kind's OpenAPI v3 schema, as JSON. A field that picket does not honour says so in its description.
std::string schema_of(sched::Kind kind);

}  // namespace picket::agent
