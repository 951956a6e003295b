#pragma once

#include <optional>
#include <span>
#include <vector>

#include "agent/protocol/object_requests.h"
#include "sched/model/pod/assignment.h"

// What a node can say of its own pods when there is no leader to ask.
namespace picket::agent {

struct LocalPod {
  sched::Assignment assignment;
  std::optional<sched::Report> report;
};

// A replica's copy ends at the last commit, while its node knows what its pods have done since.
void overlay_local_reports(std::span<sched::Object> objects, const std::vector<LocalPod>& own, WallTime now);
// For a worker, which has no copy. It refuses what it cannot know, and never calls an object missing.
sched::Verdict<ObjectResponse> read_local_pods(const std::vector<LocalPod>& own, const Get& request,
                                               WallTime now);
sched::Verdict<ListResponse> read_local_pods(const std::vector<LocalPod>& own, const List& request,
                                             WallTime now);
sched::Verdict<FollowResponse> read_local_pods(const std::vector<LocalPod>& own, const Follow& request,
                                               WallTime now);
sched::Verdict<OverviewResponse> read_local_pods(const std::vector<LocalPod>& own, const GetOverview& request,
                                                 WallTime now);
// For any other read.
tl::unexpected<sched::Refusal> refuse_as_worker();

}  // namespace picket::agent
