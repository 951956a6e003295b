#pragma once

#include "sched/queue/pending_queue.h"

// How pods are made to give up their room.
namespace picket::sched {

// Evicts victims and promises a gang their room. Changes nothing, and is false, unless all of it then fits.
bool preempt_for(Cluster& cluster, PendingQueue& pending, const FairShares& shares, Serial gang,
                 const GangRequest& request);
// Evicts spare members where a quota or a queue's capability has been lowered below its use.
void shrink_to_limits(Cluster& cluster);
// Evicts what is left of each Job that has been below its minimum for too long.
void evict_gangs_below_minimum(Cluster& cluster);

}  // namespace picket::sched
