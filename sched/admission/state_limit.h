#pragma once

#include "sched/model/pod/tenant.h"
#include "sched/state/cluster.h"

namespace picket::sched {

// Refuses pods that name one resource too many. What a node, a queue or a quota names is never refused.
Verdict<> check_resource_count(const Cluster& cluster, const Object& object);
// Whether the mesh's state has room for this object, in place of `stored` if that is not null.
Verdict<> check_state_limit(const Cluster& cluster, const Author& author, const Object& object,
                            const Object* stored);

}  // namespace picket::sched
