#pragma once

#include "sched/state/cluster.h"

namespace picket::sched {

// Binds the two to each other. The volume is added if it is new.
void bind_claim(Cluster& cluster, PersistentVolumeClaim claim, PersistentVolume volume);

// For a pod that is being bound to its node: provisions the claims that wait for their first pod, and returns
// what each claim stands for.
std::vector<BoundVolume> bind_volumes(Cluster& cluster, const Pod& pod);

// A claim or a volume is only marked. Its controller erases it once nothing uses it.
void mark_storage_deleted(Cluster& cluster, Object object);

// A node has tried to delete a volume's directory. `fault` is empty if the directory is gone.
void note_volume_wiped(Cluster& cluster, const NodeName& node, const ObjectName& volume,
                       const std::string& fault);

}  // namespace picket::sched
