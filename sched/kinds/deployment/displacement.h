#pragma once

#include "sched/kinds/deployment/replica_sets.h"

// A rolling update whose surge has no room: a full quota or node, or a port or volume that an old pod holds.
// Kubernetes waits for ever then. picket lets a new pod displace an old one, and brings the old one back if
// the new one fails.
namespace picket::sched {

// Whether the Deployment may lose no pod only because its maxUnavailable was rounded down.
bool may_displace(const DeploymentSpec& spec);

// If all replicas are available, and a new pod that was created by `scheduled` fits only in an old pod's
// place: deletes that pod, and promises its room to the new one. Returns the old pod's set, or zero.
Serial displace_old_pod(Cluster& cluster, OwnedSets& sets, const DeploymentSpec& spec, Revision scheduled);

// Empty unless one of the set's pods has failed to start, or crashes again and again.
std::string failure_in(const Cluster& cluster, const OwnedSet& newest);

}  // namespace picket::sched
