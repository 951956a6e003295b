#pragma once

#include "sched/place/gang_request.h"

// Decides whether and where a gang starts, given quotas, queue limits, reservations and nodes. Nothing here
// changes the cluster. A gang that fits only once releasing pods are gone gets a promise: its pods are
// Pipelined, in Volcano's terms.
namespace picket::sched {

struct Decision {
  GangRequest request;
  Plan plan;
  Horizon horizon = Horizon::kNow;  // kNow binds the pods, and kSoon promises them their nodes.
};

// A binding if enough is idle, and otherwise a promise. For elastic pods, binds as many of one set as fit
// now.
std::optional<Decision> plan_gang(const Cluster& cluster, Serial gang, const GangRequest& request);

// False once the gang's request has changed, or the promised resources will not come free.
bool promise_holds(const Cluster& cluster, Serial gang);
// A binding if one is possible, or else a promise with more of the gang on idle resources.
std::optional<Decision> improve_promise(const Cluster& cluster, Serial gang);

}  // namespace picket::sched
