#pragma once

#include "sched/place/trial.h"

// How a gang of unlike pods is arranged.
namespace picket::sched {

// What a pod takes the largest fraction of.
const ResourceAmount& dominant_resource(const ResourceAccounts& accounts,
                                        const PodRequirements& requirements);

// Trial::seat(). It seats the hardest batch first, then tries a few other orders, and then backtracks. Every
// bound is a count and none is a time, so the same cluster gives the same plan.
Result<Plan, Trial::Failure> search_placement(Trial& trial, const GangRequest& request, Horizon horizon);

}  // namespace picket::sched
