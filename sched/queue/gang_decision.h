#pragma once

#include "sched/place/gang_request.h"

// Where a gang should go. Nothing here changes the cluster.
namespace picket::sched {

struct Decision {
  GangRequest request;
  Plan plan;
  Horizon horizon = Horizon::kNow;  // Whether it is bound, or promised.
};

// Idle room if there is enough, and otherwise a promise. For spare members, as many of one batch as fit now.
std::optional<Decision> plan_gang(const Cluster& cluster, Serial gang, const GangRequest& request);

// False once the gang needs something else, or what it was promised is not coming.
bool promise_holds(const Cluster& cluster, Serial gang);
// A binding if one is possible, or else a promise with more of the gang on idle room.
std::optional<Decision> improve_promise(const Cluster& cluster, Serial gang);

}  // namespace picket::sched
