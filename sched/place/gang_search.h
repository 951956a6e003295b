#pragma once

#include "sched/place/trial.h"

// The search for a placement of a gang whose pods differ.
namespace picket::sched {

// The resource of which the pod requests the largest fraction of the cluster.
const ResourceAmount& dominant_resource(const ResourceAccounts& accounts,
                                        const PodRequirements& requirements);

// Implements Trial::place(). Places the hardest pod set first, then tries a few other orders, and then
// backtracks. The search is bounded by counts, not time, so the same cluster gives the same plan.
Result<Plan, Trial::Failure> search_placement(Trial& trial, const GangRequest& request, Horizon horizon);

}  // namespace picket::sched
