#pragma once

#include <set>
#include <vector>

#include "agent/protocol/frames.h"
#include "store/replica.h"

namespace picket::agent {

// Whether a leader still led at some moment after it asked. A commit shows as much, and this stands in for
// one when there is nothing to write. It trusts no clock, so it holds for a leader that was suspended.
class ReadIndex {
 public:
  ReadIndex(MemberId self, Term term, SendFrame send) : self_(self), term_(term), send_(std::move(send)) {}

  // Forgets earlier answers.
  void ask(const std::vector<store::RaftMember>& raft_members);
  void remind(const std::vector<store::RaftMember>& raft_members);
  void receive(MemberId from, const LeaderCheck& answer);
  [[nodiscard]] bool confirmed(const std::vector<store::RaftMember>& raft_members) const;

 private:
  const MemberId self_;
  const Term term_;
  SendFrame send_;
  Sequence round_;
  std::set<MemberId> agreed_;
};

}  // namespace picket::agent
