#pragma once

#include <map>
#include <set>
#include <vector>

#include "agent/protocol/frames.h"
#include "sched/scheduler.h"
#include "store/records.h"

// What a step's changes mean for the store, for the nodes, and for callers who follow a job.
namespace picket::agent {

store::Batch records_for(const std::vector<sched::Change>& changes);
void add_records(const std::vector<sched::Change>& changes, store::Batch& batch);
// The scheduler must be as that step left it.
std::map<sched::NodeName, AssignmentUpdate> assignment_updates(const std::vector<sched::Change>& changes,
                                                               const sched::Scheduler& scheduler);
// Each object that changed, and the Job of each pod that did.
std::set<sched::Ref> touched_by(const std::vector<sched::Change>& changes);
// Logs evictions, and pods that become stuck or stop being stuck.
void log_notable(const std::vector<sched::Change>& changes, WallTime now);

}  // namespace picket::agent
