#pragma once

#include "sched/state/cluster.h"

// Gives pods their addresses, and nodes their subnets.
namespace picket::sched {

// For a pod that is being bound. Nothing if it is to run on its node's network, and zero if no address is
// left.
std::optional<Ipv4> pick_address(Cluster& cluster, const Pod& pod, const PodRequirements& requirements);
// Gives a subnet to each node that could use one, and takes back the empty ones that lie outside the mesh's.
void review_node_subnets(Cluster& cluster);

}  // namespace picket::sched
