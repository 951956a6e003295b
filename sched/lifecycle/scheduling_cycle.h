#pragma once

#include "sched/queue/pending_queue.h"

namespace picket::sched {

// Follows through all that has changed since the last time, until there is nothing more to do.
void run_scheduling_cycle(Cluster& cluster, PendingQueue& pending);

}  // namespace picket::sched
