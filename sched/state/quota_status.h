#pragma once

#include "sched/quota/quota_check.h"
#include "sched/state/cluster.h"

// The parts of a ResourceQuota that count stored objects.
namespace picket::sched {

// The quota's status.used.
ResourceList used_of(const Cluster& cluster, const ResourceQuota& quota);

// Nothing if keys such as count/jobs.batch.volcano.sh allow one more object of this kind.
std::optional<QuotaExceeded> check_object_count(const Records& records, const NamespaceName& name_space,
                                                Kind kind);

}  // namespace picket::sched
