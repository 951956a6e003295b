#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/protocol/member.h"
#include "agent/protocol/object_requests.h"
#include "sched/events/event_log.h"
#include "sched/scheduler.h"

namespace picket::agent {

// What reads are answered from: the leader's state, or the copy of an agent that has no leader.
struct ReadView {
  const sched::Scheduler& scheduler;
  const sched::EventLog& events;
  const std::map<MemberId, Member>& members;
  const std::vector<store::RaftMember>& raft_members;
  MemberId leader;                    // None for a stale copy.
  std::vector<std::string> warnings;  // To add to an overview.
  sched::TimeIsUp time_is_up;
};

sched::Verdict<ObjectResponse> read(const ReadView& view, const Get& request);
sched::Verdict<ListResponse> read(const ReadView& view, const List& request);
sched::Verdict<FollowResponse> read(const ReadView& view, const Follow& request);
sched::Verdict<OverviewResponse> read(const ReadView& view, const GetOverview& request);
sched::Verdict<WhyResponse> read(const ReadView& view, const Why& request);

std::vector<sched::NamespaceName> name_spaces_in(const sched::Scheduler& scheduler);

// A newer agent may forward a request about a kind that this one does not have.
sched::Verdict<> check_known(sched::Kind kind);

}  // namespace picket::agent
