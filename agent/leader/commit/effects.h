#pragma once

#include <map>
#include <set>
#include <vector>

#include "agent/protocol/frames.h"
#include "sched/scheduler.h"
#include "store/records.h"

// What a step's changes mean for the store, the nodes and those who follow a job.
namespace picket::agent {

store::Batch records_for(const std::vector<sched::Change>& changes);
void add_records(const std::vector<sched::Change>& changes, store::Batch& batch);
// The scheduler must be as that step left it.
std::map<sched::NodeName, AssignmentUpdate> assignment_updates(const std::vector<sched::Change>& changes,
                                                               const sched::Scheduler& scheduler);
// Each object that changed, and the Job of each pod that did.
std::set<sched::Ref> touched_by(const std::vector<sched::Change>& changes);
// What an operator would want to find in the log.
void log_notable(const std::vector<sched::Change>& changes, WallTime now);

}  // namespace picket::agent
