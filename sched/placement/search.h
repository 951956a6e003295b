#pragma once

#include "sched/placement/trial.h"

// How a gang of unlike pods is arranged.
namespace picket::sched {

// What a pod takes the largest fraction of.
const Share& dominant_share(const Ledger& ledger, const Demand& demand);

// Trial::seat(). It seats the hardest batch first, then tries a few other orders, and then backtracks. Every
// bound is a count and none is a time, so the same cluster gives the same plan.
Result<Plan, Trial::Unseated> find_seats(Trial& trial, const Need& need, Horizon horizon);

}  // namespace picket::sched
