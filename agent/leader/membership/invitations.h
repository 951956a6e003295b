#pragma once

#include <map>
#include <set>

#include "agent/cluster/event_loop.h"
#include "agent/leader/membership/members.h"
#include "agent/leader/nodes/sessions.h"

namespace picket::agent {

// Invites members to attach to this leader. Each invitation carries a nonce that opens one session, so an
// Attach that was delayed cannot displace a later one.
class Invitations {
 public:
  Invitations(EventLoop& loop, const Members& members, const Sessions& sessions, LeaderNotice self,
              SendFrame send);

  void invite(MemberId member);
  // Does a round every few seconds. A node that was away while the replicas moved knows nobody to ask for the
  // leader.
  void invite_absent();
  // False unless `attach` answers the member's open invitation. Each invitation is good once.
  bool redeem(MemberId member, const Attach& attach);
  [[nodiscard]] std::optional<Instant> wake_at() const;

 private:
  EventLoop& loop_;
  const Members& members_;
  const Sessions& sessions_;
  const LeaderNotice self_;
  SendFrame send_;
  std::map<MemberId, AttachNonce> nonces_;  // Handed out, and not yet used.
  std::set<MemberId> logged_unknown_;
  Instant next_round_at_;
};

}  // namespace picket::agent
