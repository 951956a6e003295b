#pragma once

#include "sched/state/cluster.h"

namespace picket::sched {

void register_node(Cluster& cluster, const NodeFacts& facts);
// The node is out of touch, but not yet silent. It takes no new pods, and pods that it may have started stay
// as they are.
void mark_node_away(Cluster& cluster, const NodeName& name);
void mark_node_silent(Cluster& cluster, const NodeName& name);
// Erases the node and its pods at once, tombstones too. A job keeps the results of finished pods and replaces
// the others, unless the node is out of touch and they are not restartable.
void remove_node(Cluster& cluster, const Node& node);
// Evicts the pods that do not tolerate a NoExecute taint of their node, or no longer do.
void enforce_taints(Cluster& cluster);

}  // namespace picket::sched
