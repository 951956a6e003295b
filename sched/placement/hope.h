#pragma once

#include "sched/placement/trial.h"

// Whether a gang that does not fit now will, once pods end, and where.
namespace picket::sched {

// As far as its pools at that level go.
Hope hope_at(const Cluster& cluster, const Need& need, Level level);
Hope hope_on_nodes(const Cluster& cluster, const Need& need);

// Where the need would fit soon, if pods of this tenure and the shorter ones ended.
std::optional<Plan> seat_in_time(const Cluster& cluster, const Trial& start, const Need& need,
                                 Tenure ending = Tenure::kEnds);

}  // namespace picket::sched
