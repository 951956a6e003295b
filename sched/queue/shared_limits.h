#pragma once

#include "sched/place/gang_request.h"

// Quotas, capabilities and guarantees, seen alike: each is a pool that a gang draws on.
namespace picket::sched {

// By level.
std::vector<SharedLimit> shared_limits_of(const ResourceAccounts& accounts, const GangRequest& request);
// What the need takes of one of its pools, and what is left under each of that pool's limits.
ResourceVector asked_of(const ResourceAccounts& accounts, const GangRequest& request,
                        const SharedLimit& shared_limit);
std::vector<ResourceAmount> left_in(const ResourceAccounts& accounts, const GangRequest& request,
                                    const SharedLimit& shared_limit, Horizon horizon);
// What would be left if all pods ended that have this tenure or a shorter one.
std::vector<ResourceAmount> left_after(const Cluster& cluster, const GangRequest& request,
                                       const SharedLimit& shared_limit, ExpectedLifetime ending);

// Goes by the run-time limits of the pods that draw on it.
Availability availability_under(const Cluster& cluster, const GangRequest& request,
                                const SharedLimit& shared_limit);
// The same for a node. Nothing if it will never have the room.
std::optional<Availability> availability_on(const Cluster& cluster, const NodeName& name,
                                            const Reservation::NodeClaim& node_claim);
// The pods there that have this tenure or a shorter one, and are not being released yet, by their ends.
std::vector<ExpectedEnds::End> ends_on(const Cluster& cluster, const NodeAccount& node,
                                       ExpectedLifetime ending);

}  // namespace picket::sched
