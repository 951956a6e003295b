#pragma once

#include "sched/kinds/stateful_set/stateful_set.h"
#include "sched/state/cluster.h"

// The claims of a StatefulSet's pods, which are named TEMPLATE-SET-ORDINAL.
namespace picket::sched {

// Gives the pod a volume for each claim template, in place of any of that name.
void add_claim_volumes(const StatefulSet& set, std::int32_t ordinal, PodSpec& pod);
// Creates those that the pod lacks.
Verdict<> create_claims(Cluster& cluster, const StatefulSet& set, std::int32_t ordinal);
// Those of one pod, or of all that the set ever had. Each goes once no pod uses it.
void delete_claims(Cluster& cluster, const StatefulSet& set, std::optional<std::int32_t> ordinal);

}  // namespace picket::sched
