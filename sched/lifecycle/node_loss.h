#pragma once

#include "sched/state/cluster.h"

// What becomes of a pod that may still be running on a silent node.
namespace picket::sched {

// How long picket waits before it fails a gang that is wholly on silent nodes and is not restartable.
inline constexpr Seconds kNodeLostAfter = std::chrono::hours(24);

// The pod's toleration of kUnreachableTaint has run out: the pod is replaced, its gang fails, or the wait is
// extended.
void on_toleration_expired(Cluster& cluster, const Timer& due);
// For a pod that will not be waited for any longer. Unless its replica may run a second time, its gang fails
// as NodeLost. `cause` says what has become of the node.
void fail_unless_replaceable(Cluster& cluster, Serial pod, const std::string& cause);

}  // namespace picket::sched
