#pragma once

#include <map>

#include "base/id.h"
#include "sched/quantity.h"

namespace picket::sched {

using ResourceName = Name<struct ResourceNameTag>;

// Amounts as a manifest lists them: a zero that is written differs from one that is left out.
using ResourceList = std::map<ResourceName, Quantity>;

}  // namespace picket::sched
