#pragma once

#include <optional>
#include <span>
#include <vector>

#include "agent/protocol/object_requests.h"
#include "sched/model/pod/assignment.h"

// Answers reads about this node's own pods when there is no leader to ask.
namespace picket::agent {

struct LocalPod {
  sched::Assignment assignment;
  std::optional<sched::Report> report;
};

// A finished pod in its encoding, which takes a fifth of the memory.
using PackedPod = std::shared_ptr<const std::string>;
PackedPod pack_pod(const LocalPod& pod);
LocalPod unpack_pod(const PackedPod& pod);

struct LocalPods {
  std::vector<LocalPod> live;
  std::vector<PackedPod> finished;

  [[nodiscard]] std::vector<LocalPod> all() const;
};

// Updates the pods in a reply from the local replica, which ends at the last commit, with what they have done
// since.
void overlay_local_reports(std::span<sched::Object> objects, const std::vector<LocalPod>& own, WallTime now);
// For a node with no replica. Refuses what the node cannot know, and never reports an object as missing.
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
