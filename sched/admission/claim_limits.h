#pragma once

#include "sched/state/cluster.h"

namespace picket::sched {

// Gives a new claim the default class, unless it names a class or a volume.
void assign_default_class(ClaimSpec& claim);

// Holds claims to their namespace's LimitRanges and quotas. `replaced` is null unless a stored claim is
// resized. The refusal names no object.
Verdict<> check_claim_limits(const Cluster& cluster, const NamespaceName& name_space,
                             const std::vector<ClaimSpec>& claims, const ClaimSpec* replaced = nullptr);

}  // namespace picket::sched
