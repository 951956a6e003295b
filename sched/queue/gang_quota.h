#pragma once

#include "sched/place/gang_request.h"

// The checks of sched/quota, applied to a gang's whole request.
namespace picket::sched {

// The summed charge of those pod sets that the quota covers.
ResourceVector charge_to(const QuotaAccount& quota, const std::vector<PodSetRequest>& pod_sets);

// Nothing if every quota allows the request. A request that is `promised` already is not counted twice.
std::optional<PendingReason> check_quota(const ResourceAccounts& accounts, const GangRequest& request,
                                         Horizon horizon, bool promised);

// How many pods of a set the quotas allow now.
std::int32_t allowed_by_quota(const ResourceAccounts& accounts, const GangRequest& request,
                              const PodSetRequest& pod_set);

// Nothing if the mesh's state has room for the request's pods or, if those are elastic, for one of them.
std::optional<PendingReason> check_state_room(const Cluster& cluster, const GangRequest& request);
// How many pods of an elastic set the state has room for, up to the set's count.
std::int32_t allowed_by_state(const Cluster& cluster, const GangRequest& request,
                              const PodSetRequest& pod_set);

}  // namespace picket::sched
