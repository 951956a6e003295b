#pragma once

#include "sched/quota/quota_check.h"
#include "sched/state/cluster.h"

// The parts of a ResourceQuota that bound claims.
namespace picket::sched {

// Nothing for a key that is not about claims' sizes or classes.
std::optional<Quantity> storage_used(const Cluster& cluster, const ResourceQuota& quota,
                                     const ResourceName& key);

// Nothing if the namespace's quotas allow claims with these specs. `replaced`, if not null, is the spec of a
// stored claim that no longer counts.
std::optional<QuotaExceeded> check_storage_quotas(const Cluster& cluster, const NamespaceName& name_space,
                                                  const std::vector<ClaimSpec>& added,
                                                  const ClaimSpec* replaced = nullptr);

}  // namespace picket::sched
