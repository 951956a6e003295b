#pragma once

#include <map>
#include <vector>

#include "agent/protocol/member.h"
#include "agent/protocol/request.h"
#include "sched/events/event_log.h"

// Answers that change nothing: the leader's own, and those of an agent that has lost it.
namespace picket::agent {

struct MeshView {
  const std::map<MemberId, Member>& members;
  const std::vector<store::RaftMember>& raft_members;
  MemberId leader;  // None for a stale answer.
};

// For Get, List, Follow, GetOverview, Why and GetForecast.
Reply read(const sched::Scheduler& scheduler, const sched::EventLog& events, const MeshView& mesh,
           const Request& request);

std::vector<sched::NamespaceName> name_spaces_in(const sched::Scheduler& scheduler);
Reply reply_with(sched::Verdict<sched::Object> object);
// A newer agent may forward a request about a kind that this one does not have.
sched::Verdict<> check_known(sched::Kind kind);

}  // namespace picket::agent
