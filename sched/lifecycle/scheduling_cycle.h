#pragma once

#include "sched/queue/pending_queue.h"

namespace picket::sched {

// Acts on every change since the last call, running controllers and placing gangs until nothing is left to
// do.
void run_scheduling_cycle(Cluster& cluster, PendingQueue& pending);

}  // namespace picket::sched
