#pragma once

#include "sched/place/trial.h"

// Whether, and where, a gang that does not fit now will fit once running pods end.
namespace picket::sched {

// Whether the gang would fit this level's limits (quotas, capability or guarantees) once running pods end.
EventualFit eventual_fit_at(const Cluster& cluster, const GangRequest& request, LimitLevel level);
EventualFit eventual_fit_on_nodes(const Cluster& cluster, const GangRequest& request);

// Where the request would fit soonest, if the pods with an expected lifetime of at most `ending` ended.
std::optional<Plan> place_after_ends(const Cluster& cluster, const Trial& start, const GangRequest& request,
                                     ExpectedLifetime ending = ExpectedLifetime::kEnds);

}  // namespace picket::sched
