#pragma once

#include <set>
#include <span>

#include "sched/model/descriptor.h"
#include "sched/model/object.h"

namespace picket::agent {

// The pods that a job's log leaves out. It shows each replica's latest or, with `previous`, the one before.
// `pods` are in the order of their replicas, the older first.
std::set<sched::Uid> left_out_of_log(const sched::JobSummary& job, std::span<const sched::Object> pods,
                                     bool previous);

// A sentence for each task with replicas that have finished and whose pods are no longer among `pods`.
std::vector<std::string> missing_from_log(const sched::JobSummary& job, std::span<const sched::Object> pods);

}  // namespace picket::agent
