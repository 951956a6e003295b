#pragma once

#include "sched/place/gang_request.h"

namespace picket::sched {

// What those of the batches that the quota covers would add to it.
ResourceVector charge_to(const QuotaAccount& quota, const std::vector<PodSetRequest>& pod_sets);
// Its status.used.
ResourceList used_of(const Cluster& cluster, const ResourceQuota& quota);

// What follows `count/` in the key that counts this kind.
std::string counted_name(const KindInfo& kind);
// For one more object of a kind, under keys such as count/jobs.batch.volcano.sh.
std::optional<PendingReason> check_object_count(const Records& records, const NamespaceName& name_space,
                                                Kind kind);

// For a bare pod, which is charged when it is created. As in Kubernetes, only real use counts against it.
std::optional<PendingReason> check_admission(const ResourceAccounts& accounts,
                                             const NamespaceName& name_space,
                                             const std::shared_ptr<const PodRequirements>& requirements);

// For pods that are yet to be made. If they are `promised` already, that promise is not held against them.
std::optional<PendingReason> check_quota(const ResourceAccounts& accounts, const GangRequest& request,
                                         Horizon horizon, bool promised);

// How many of a batch the quotas allow now.
std::int32_t allowed_by_quota(const ResourceAccounts& accounts, const GangRequest& request,
                              const PodSetRequest& pod_set);

}  // namespace picket::sched
