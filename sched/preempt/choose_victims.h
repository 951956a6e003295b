#pragma once

#include "sched/preempt/victim_set.h"
#include "sched/queue/fair_shares.h"
#include "sched/queue/gang_decision.h"

// Chooses the victims of preemption and reclaim. Nothing here changes the cluster.
namespace picket::sched {

struct Preemption {
  std::vector<Victim> victims;
  Decision promise;
};

// The cheapest victims found that let the gang's whole minimum fit, with no needless one. The list is empty
// if the gang needs only what a borrowing queue has reserved. Adds the search's cost to `pods_examined`.
std::optional<Preemption> plan_preemption(const Cluster& cluster, const FairShares& shares, Serial gang,
                                          const GangRequest& request, std::int64_t& pods_examined);

// Elastic pods of these workloads whose eviction brings a quota or a queue as close to its limit as possible.
std::vector<Victim> plan_shrinking(const Cluster& cluster,
                                   const std::set<PreemptionCandidates::Candidate>& gangs,
                                   std::vector<Deficit> excess);

}  // namespace picket::sched
