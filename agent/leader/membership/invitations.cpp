#include "agent/leader/membership/invitations.h"

#include "base/log.h"

namespace picket::agent {
namespace {

constexpr Duration kInviteEvery{5'000};

}  // namespace

Invitations::Invitations(EventLoop& loop, const Members& members, const Sessions& sessions, LeaderNotice self,
                         SendFrame send)
    : loop_(loop), members_(members), sessions_(sessions), self_(std::move(self)), send_(std::move(send)) {}

void Invitations::invite(MemberId member) {
  // An unknown node gets no RemovalNotice, since a deposed leader does not know the newest members either.
  if (members_.find(member) == nullptr) {
    if (members_.is_removed(member) || !logged_unknown_.insert(member).second) return;
    return log::warning(
        "a node that this mesh does not know asks who leads. If it joined just before a recovery, "
        "delete its picket.db and picket.db-spare, and join it again");
  }
  LeaderNotice invitation = self_;
  invitation.nonce = nonces_.try_emplace(member, loop_.random()).first->second;
  send_(member, invitation);
}

void Invitations::invite_absent() {
  if (loop_.now() < next_round_at_) return;
  next_round_at_ = loop_.now() + kInviteEvery;
  for (const auto& [id, member] : members_.all()) {
    if (!sessions_.session_of(id)) invite(id);
  }
}

bool Invitations::redeem(MemberId member, const Attach& attach) {
  const auto issued = nonces_.find(member);
  if (attach.term != self_.term || issued == nonces_.end() || issued->second != attach.nonce) return false;
  nonces_.erase(issued);
  return true;
}

std::optional<Instant> Invitations::wake_at() const {
  return sessions_.count() < members_.all().size() ? std::optional(next_round_at_) : std::nullopt;
}

}  // namespace picket::agent
