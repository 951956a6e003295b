#pragma once

#include "base/byte_count.h"
#include "sched/model/pod/assignment.h"

// The memory that a pod's assignment takes on its node.
namespace picket::agent {

// Of the spec and the configs, which a node holds a few copies of for as long as the pod may start a
// container.
ByteCount size_of(const sched::Assignment& assignment);

// How much that may come to for all of a node's large pods. The others are bounded by the node's count of
// pods.
constexpr ByteCount large_pods_limit(ByteCount memory) { return memory / 16; }
inline constexpr ByteCount kLargePodFrom = kibibytes(32);

// For a pod that will start no container again.
void drop_start_details(sched::Assignment& assignment);

}  // namespace picket::agent
