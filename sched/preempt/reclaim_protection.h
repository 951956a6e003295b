#pragma once

#include "sched/preempt/victim_set.h"
#include "sched/queue/pending_queue.h"

// A gang that is larger than its queue's share can only run by borrowing. If it could always be reclaimed,
// other queues would evict it in the step that starts it, however long it had waited. So such a gang is
// protected from reclaim for a while, and takes turns with those queues.
namespace picket::sched {

// Each further period for one gang is twice as long, so the gang finishes however long it must run.
inline constexpr Seconds kFirstReclaimProtection{600};

void note_reclaimed(Cluster& cluster, const FairShares& shares, const Victim& victim);
// Call before placing the gang.
void protect_from_reclaim_if_due(Cluster& cluster, const FairShares& shares, Serial gang,
                                 const GangRequest& request);
// Call at the start of a step.
void end_reclaim_protections(Cluster& cluster, PendingQueue& pending);

}  // namespace picket::sched
