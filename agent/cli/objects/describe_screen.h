#pragma once

#include <string>

#include "sched/model/object.h"

namespace picket::agent {

// Every field that is set, as an outline with kubectl's titles. Of a Secret's values, only their sizes.
std::string outline_of(const sched::Object& object);

}  // namespace picket::agent
