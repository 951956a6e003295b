#pragma once

#include "sched/place/trial.h"

// Whether a gang that does not fit now will, once pods end, and where.
namespace picket::sched {

// As far as its pools at that level go.
EventualFit eventual_fit_at(const Cluster& cluster, const GangRequest& request, LimitLevel level);
EventualFit eventual_fit_on_nodes(const Cluster& cluster, const GangRequest& request);

// Where the need would fit soon, if pods of this tenure and the shorter ones ended.
std::optional<Plan> place_after_ends(const Cluster& cluster, const Trial& start, const GangRequest& request,
                                     ExpectedLifetime ending = ExpectedLifetime::kEnds);

}  // namespace picket::sched
