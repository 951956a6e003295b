#pragma once

#include "sched/preempt/victim_set.h"
#include "sched/queue/pending_queue.h"

// A gang that does not fit in its queue's share can only ever borrow. Were it always reclaimed, other queues
// would evict it in the step that starts it, however long it had waited. So it takes turns with them.
namespace picket::sched {

// It doubles with each that a gang is granted, so the gang finishes however long its work is.
inline constexpr Seconds kFirstReclaimProtection{600};

void note_reclaimed(Cluster& cluster, const FairShares& shares, const Victim& victim);
// For a gang that is about to be placed.
void protect_from_reclaim_if_due(Cluster& cluster, const FairShares& shares, Serial gang,
                                 const GangRequest& request);
// For the start of a step.
void end_reclaim_protections(Cluster& cluster, PendingQueue& pending);

}  // namespace picket::sched
