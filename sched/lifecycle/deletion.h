#pragma once

#include "sched/state/cluster.h"

namespace picket::sched {

// Deletes an object, and all that it owns, though of many finished pods or objects of a namespace only the
// first. With no `grace`, each pod has its own grace period.
void delete_object(Cluster& cluster, Serial serial, std::optional<Seconds> grace = {});

// Deletes the finished jobs whose time to live has passed or that are beyond their namespace's limit, the
// finished pods that there is no room or no job for, and what is left in namespaces that are being deleted.
void collect_garbage(Cluster& cluster);

// Erases the namespaces that are being deleted, once they are empty.
void finish_namespaces(Cluster& cluster);

// Leaves to the owner only its revisions, and its pods that wait, stop or have ended.
void orphan_dependents(Cluster& cluster, Serial of);

}  // namespace picket::sched
