#pragma once

#include "sched/model/object.h"

namespace picket::agent {

// The first field of the object's pod specs that an agent of the first store format would overlook, or null.
const char* newer_pod_field_in(const sched::Object& object);

}  // namespace picket::agent
