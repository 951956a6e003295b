#pragma once

#include "sched/model/pod/assignment.h"
#include "sched/state/cluster.h"

// What becomes of a pod once it is placed.
namespace picket::sched {

void apply_report(Cluster& cluster, const NodeName& node, const Report& report);
// With no grace it gets the pod's own, and zero forces it. The pod may be gone already.
void delete_pod(Cluster& cluster, Serial serial, std::optional<Seconds> grace);
struct Disruption {
  std::string reason;
  std::string message;
};
// A delete that is not the pod's fault, and so costs its Job no retry.
void evict_pod(Cluster& cluster, Serial serial, const Disruption& why, std::optional<Seconds> grace);
// Its node has fallen silent.
void mark_unknown(Cluster& cluster, Serial serial);
// It was deleted or has ended, its grace period has passed, and its node is silent.
void mark_unreachable(Cluster& cluster, Serial serial);

}  // namespace picket::sched
