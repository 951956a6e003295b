#pragma once

#include "sched/place/gang_request.h"

// One interface to quotas, capabilities and guarantees: each is a limit that a gang shares with others.
namespace picket::sched {

// The limits that apply to the request, in order of level.
std::vector<SharedLimit> shared_limits_of(const ResourceAccounts& accounts, const GangRequest& request);
// What the request counts against one limit, and what is left under that limit.
ResourceVector asked_of(const ResourceAccounts& accounts, const GangRequest& request,
                        const SharedLimit& shared_limit);
std::vector<ResourceAmount> left_in(const ResourceAccounts& accounts, const GangRequest& request,
                                    const SharedLimit& shared_limit, Horizon horizon);
// What would be left if all pods with an expected lifetime of at most `ending` ended.
std::vector<ResourceAmount> left_after(const Cluster& cluster, const GangRequest& request,
                                       const SharedLimit& shared_limit, ExpectedLifetime ending);

// When the request will fit under the limit, judging by the run-time limits of the pods that count against
// it.
Availability availability_under(const Cluster& cluster, const GangRequest& request,
                                const SharedLimit& shared_limit);
// The same for the pods that are reserved on a node. Nothing if they will never fit.
std::optional<Availability> availability_on(const Cluster& cluster, const NodeName& name,
                                            const Reservation::NodeClaim& node_claim);
// The node's pods with an expected lifetime of at most `ending`, by expected end. Omits releasing pods.
std::vector<ExpectedEnds::End> ends_on(const Cluster& cluster, const NodeAccount& node,
                                       ExpectedLifetime ending);

}  // namespace picket::sched
