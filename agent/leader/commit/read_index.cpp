#include "agent/leader/commit/read_index.h"

namespace picket::agent {

void ReadIndex::ask(const std::vector<store::RaftMember>& raft_members) {
  round_ = round_.next();
  agreed_ = {self_};
  remind(raft_members);
}

void ReadIndex::remind(const std::vector<store::RaftMember>& raft_members) {
  for (const store::RaftMember& raft_member : raft_members) {
    if (raft_member.role == store::Role::kVoter && !agreed_.contains(raft_member.member))
      send_(raft_member.member, LeaderCheck{term_, round_});
  }
}

void ReadIndex::receive(MemberId from, const LeaderCheck& answer) {
  if (answer.term == term_ && answer.round == round_) agreed_.insert(from);
}

bool ReadIndex::confirmed(const std::vector<store::RaftMember>& raft_members) const {
  int margin = 0;
  for (const store::RaftMember& raft_member : raft_members) {
    if (raft_member.role == store::Role::kVoter) margin += agreed_.contains(raft_member.member) ? 1 : -1;
  }
  return margin > 0;
}

}  // namespace picket::agent
