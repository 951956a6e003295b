#pragma once

#include "sched/state/cluster.h"

namespace picket::sched {

void hear_node(Cluster& cluster, const NodeFacts& facts);
void lose_node(Cluster& cluster, const NodeName& name);

}  // namespace picket::sched
