#pragma once

#include "agent/cli/common/client.h"
#include "sched/model/objects/app.h"

namespace picket::agent {

struct RolloutWatch {
  bool until_done = true;
  sched::TemplateRevision revision;  // Zero for whichever is the latest.
  std::chrono::steady_clock::time_point deadline;
};

// Prints kubectl's line for each step of the rollout, and the reason for each stall. It outlasts an election.
Result<> watch_rollout(Client& client, const sched::Ref& app, const RolloutWatch& watch);

}  // namespace picket::agent
