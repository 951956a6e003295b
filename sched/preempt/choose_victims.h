#pragma once

#include "sched/preempt/victim_set.h"
#include "sched/queue/fair_shares.h"
#include "sched/queue/gang_decision.h"

// Who should be evicted. Nothing here changes the cluster.
namespace picket::sched {

struct Preemption {
  std::vector<Victim> victims;
  Decision promise;
};

// The cheapest victims that it finds with which the whole of a gang's minimum fits, and none to spare.
// There are none if it needs only what a borrower has reserved. It adds its effort to `pods_examined`.
std::optional<Preemption> plan_preemption(const Cluster& cluster, const FairShares& shares, Serial gang,
                                          const GangRequest& request, std::int64_t& pods_examined);

// Spare members of these Jobs, to bring a quota or a queue as near to its limit as they can.
std::vector<Victim> plan_shrinking(const Cluster& cluster,
                                   const std::set<PreemptionCandidates::Candidate>& gangs,
                                   std::vector<Deficit> excess);

}  // namespace picket::sched
