#pragma once

#include "sched/placement/line.h"

namespace picket::sched {

// Follows through all that has changed since the last time, until there is nothing more to do.
void settle(Cluster& cluster, Line& line);

}  // namespace picket::sched
