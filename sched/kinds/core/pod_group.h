#pragma once

#include "sched/place/pending_reason.h"
#include "sched/state/cluster.h"

namespace picket::sched {

// Fills in a PodGroup's phase, counts and condition, in Volcano's terms.
void derive_status(const Cluster& cluster, const std::optional<PendingReason>& pending_reason,
                   PodGroup& group);

}  // namespace picket::sched
