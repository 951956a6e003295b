#pragma once

#include "agent/leader/membership/credentials.h"
#include "agent/leader/membership/members.h"

// Answers the requests that are about who gets in.
namespace picket::agent {

Reply identify_caller(const sched::Scheduler& scheduler, const Credentials& credentials,
                      const Identify& request, sched::Now now);

struct Gate {
  const sched::Scheduler& scheduler;
  Credentials& credentials;
  Members& members;
  MemberId leader;
  sched::Now now;

  // Nothing for a request of another sort.
  [[nodiscard]] std::optional<Reply> answer(MemberId asker, const Request& request) const;
  [[nodiscard]] bool has_issued(const JoinSecret& secret) const;
};

}  // namespace picket::agent
