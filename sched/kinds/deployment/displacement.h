#pragma once

#include "sched/kinds/deployment/replica_sets.h"

// A rolling update whose surge has no room: a full quota or node, or a port or volume that an old pod holds.
// Kubernetes waits for ever then. picket lets a new pod displace an old one, and brings the old one back if
// the new one fails.
namespace picket::sched {

// If a new pod that was created by `scheduled` can only run in the place of old pods: deletes those, and
// promises their room to the new one. Returns their set if they were worth bringing back, and otherwise zero.
Serial displace_old_pods(Cluster& cluster, OwnedSets& sets, const DeploymentSpec& spec, Revision scheduled);

// Empty unless one of the set's pods has failed to start, or crashes again and again.
std::string failure_in(const Cluster& cluster, const OwnedSet& newest);

}  // namespace picket::sched
