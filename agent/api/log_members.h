#pragma once

#include <set>
#include <span>

#include "sched/objects/object.h"

namespace picket::agent {

// The pods that a job's log leaves out. It shows each replica's latest or, with `previous`, the one before.
// `pods` are in the order of their replicas, the older first.
std::set<sched::Uid> left_out_of_log(const sched::Job& job, std::span<const sched::Object> pods,
                                     bool previous);

}  // namespace picket::agent
