#pragma once

#include "sched/model/pod/assignment.h"
#include "sched/state/cluster.h"

// What becomes of a pod once it is placed.
namespace picket::sched {

void apply_report(Cluster& cluster, const NodeName& node, const Report& report);
// With no `grace`, the pod's own grace period applies. Zero forces the deletion. The pod may be gone already.
void delete_pod(Cluster& cluster, Serial serial, std::optional<Seconds> grace);
struct Disruption {
  std::string reason;
  std::string message;
};
// A delete that is not the pod's fault, and so costs its Job no retry.
void evict_pod(Cluster& cluster, Serial serial, const Disruption& why, std::optional<Seconds> grace);
// Call when the pod's node has fallen silent.
void mark_unknown(Cluster& cluster, Serial serial);
// Marks as stuck a pod that was deleted or has ended, whose grace period has passed, and whose node is
// silent.
void mark_unreachable(Cluster& cluster, Serial serial);

}  // namespace picket::sched
