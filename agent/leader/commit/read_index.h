#pragma once

#include <set>
#include <vector>

#include "agent/protocol/frames.h"
#include "store/replica.h"

namespace picket::agent {

// Raft's ReadIndex check: confirms with a majority of the voters that this member still led at some moment
// after ask(). A commit proves as much, so this is needed only when there is nothing to write. It uses no
// clock, so it also holds for a leader that was suspended.
class ReadIndex {
 public:
  ReadIndex(MemberId self, Term term, SendFrame send) : self_(self), term_(term), send_(std::move(send)) {}

  // Starts a new round, and forgets earlier answers.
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
