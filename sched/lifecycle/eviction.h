#pragma once

#include "sched/queue/pending_queue.h"

// Evictions that the scheduler decides on.
namespace picket::sched {

// Evicts victims and pipelines the gang onto their resources. Evicts nothing, and returns false, unless the
// whole request would then fit.
bool preempt_for(Cluster& cluster, PendingQueue& pending, const FairShares& shares, Serial gang,
                 const GangRequest& request);
// Evicts elastic members where a quota or a queue's capability has been lowered below its use.
void shrink_to_limits(Cluster& cluster);
// Evicts the remaining pods of each job that has been below its minimum for too long.
void evict_gangs_below_minimum(Cluster& cluster);

}  // namespace picket::sched
