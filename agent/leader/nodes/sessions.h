#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "agent/protocol/frames.h"

namespace picket::agent {

// The leader's end of each node's session, and how long each node has been silent.
class Sessions {
 public:
  Sessions(MemberId self, Duration node_timeout, SendFrame send);

  void heard(MemberId member, Instant now);
  // Gives a member a moment to attach, and counts it as just heard from. A new leader calls this for every
  // member.
  void expect(MemberId member, Instant now);
  // Whether some expected member has neither attached nor run out of time.
  [[nodiscard]] bool gathering() const { return !expected_.empty(); }
  void end(MemberId member, Instant now);
  void forget(MemberId member);
  // Whether the frame opens a session or is the next one of its session. After a gap the node is told to
  // detach.
  bool accept(MemberId from, const ToLeader& frame, Instant now);
  // Dropped if the member has no session.
  void send(MemberId to, ToNode::Body body);

  // An update is dropped until the session has had a complete one.
  void send_assignments(MemberId to, AssignmentUpdate update);
  [[nodiscard]] std::optional<SessionId> session_of(MemberId member) const;
  [[nodiscard]] std::vector<MemberId> attached() const;
  [[nodiscard]] std::size_t count() const { return sessions_.size(); }

  // Each ends the sessions of the members that have just run out of time, and returns them. A member is away
  // after a few missed heartbeats, and silent after the node timeout.
  std::vector<MemberId> take_away(Instant now) { return take_overdue(away_at_, now); }
  std::vector<MemberId> take_silent(Instant now) { return take_overdue(silent_at_, now); }
  [[nodiscard]] std::optional<Instant> next_timeout() const;

 private:
  struct Session {
    SessionId id;
    Sequence received;
    Sequence sent;
    bool has_assignments = false;
  };

  std::vector<MemberId> take_overdue(std::map<MemberId, Instant>& deadlines, Instant now);

  const MemberId self_;
  const Duration node_timeout_;
  SendFrame send_;
  std::map<MemberId, Session> sessions_;
  std::set<MemberId> expected_;
  std::map<MemberId, Instant> away_at_;
  std::map<MemberId, Instant> silent_at_;
};

}  // namespace picket::agent
