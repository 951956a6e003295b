#pragma once

#include "sched/queue/pending_queue.h"

namespace picket::sched {

// Puts a gang in the pending queue under its present request, or takes the gang out.
void file_gang(const Cluster& cluster, PendingQueue& pending, Serial serial);

// Acts on every change since the last call, running controllers and placing gangs until nothing is left to do
// or the budget is spent. Even then, every gang that has changed has its status.
void run_scheduling_cycle(Cluster& cluster, PendingQueue& pending);

// Repeats that cycle for as long as the controllers that come after it change something.
inline void run_until_settled(Cluster& cluster, PendingQueue& pending) {
  do {
    run_scheduling_cycle(cluster, pending);
  } while (cluster.controllers.reconcile_after_scheduling(cluster));
}

}  // namespace picket::sched
