#pragma once

#include "sched/outlook.h"
#include "sched/placement/line.h"
#include "sched/tenant.h"

namespace picket::sched {

// Applies the objects in order, to a cluster that is then thrown away. The real step decides, so the answer
// cannot differ from what would happen.
Forecast rehearse(Cluster& cluster, Line& line, std::vector<Object> objects, const Author& author);

}  // namespace picket::sched
