#pragma once

#include <optional>
#include <vector>

#include "agent/protocol/request.h"
#include "sched/model/pod/assignment.h"

// What a node can say of its own pods when there is no leader to ask.
namespace picket::agent {

struct LocalPod {
  sched::Assignment assignment;
  std::optional<sched::Report> report;
};

// A replica's copy ends at the last commit, while its node knows what its pods have done since.
void overlay_local_reports(Reply& reply, const std::vector<LocalPod>& own, WallTime now);
// For a worker, which has no copy. It refuses what it cannot know, and never calls an object missing.
Reply read_local_pods(const std::vector<LocalPod>& own, const Request& request, WallTime now);

}  // namespace picket::agent
