#include "agent/leader/nodes/sessions.h"

#include "agent/cluster/event_loop.h"

namespace picket::agent {
namespace {

constexpr Duration kAttachWithin{300};
constexpr Duration kAwayAfter{4'000};

}  // namespace

Sessions::Sessions(MemberId self, Duration node_timeout, SendFrame send)
    : self_(self), node_timeout_(node_timeout), send_(std::move(send)) {}

void Sessions::expect(MemberId member, Instant now) {
  if (member == self_) return;
  heard(member, now);
  expected_.insert(member);
  away_at_[member] = now + std::min(kAttachWithin, node_timeout_);
}

void Sessions::heard(MemberId member, Instant now) {
  if (member == self_) return;
  expected_.erase(member);
  away_at_[member] = now + std::min(kAwayAfter, node_timeout_);
  silent_at_[member] = now + node_timeout_;
}

void Sessions::end(MemberId member, Instant now) {
  if (sessions_.erase(member) > 0) away_at_[member] = now;
}

void Sessions::forget(MemberId member) {
  sessions_.erase(member);
  expected_.erase(member);
  away_at_.erase(member);
  silent_at_.erase(member);
}

bool Sessions::accept(MemberId from, const ToLeader& frame, Instant now) {
  if (session_of(from) != frame.session) {
    if (!std::holds_alternative<Attach>(frame.body)) {
      send_(from, Detach{frame.session});
      return false;
    }
    sessions_[from] = {.id = frame.session};
  }
  Session& session = sessions_.at(from);
  if (frame.sequence <= session.received) return false;
  if (frame.sequence != session.received.next()) {
    sessions_.erase(from);
    send_(from, Detach{frame.session});
    return false;
  }
  session.received = frame.sequence;
  heard(from, now);
  return true;
}

void Sessions::send(MemberId to, ToNode::Body body) {
  const auto found = sessions_.find(to);
  if (found == sessions_.end()) return;
  Session& session = found->second;
  session.sent = session.sent.next();
  send_(to, ToNode{session.id, session.sent, std::move(body)});
}

void Sessions::send_assignments(MemberId to, AssignmentUpdate update) {
  const auto found = sessions_.find(to);
  if (found == sessions_.end()) return;
  found->second.has_assignments |= update.complete;
  if (found->second.has_assignments) send(to, std::move(update));
}

std::optional<SessionId> Sessions::session_of(MemberId member) const {
  const auto found = sessions_.find(member);
  return found == sessions_.end() ? std::nullopt : std::optional(found->second.id);
}

std::vector<MemberId> Sessions::attached() const {
  std::vector<MemberId> members;
  members.reserve(sessions_.size());
  for (const auto& [member, session] : sessions_) members.push_back(member);
  return members;
}

std::vector<MemberId> Sessions::take_overdue(std::map<MemberId, Instant>& deadlines, Instant now) {
  std::vector<MemberId> overdue;
  for (const auto& [member, at] : deadlines) {
    if (at <= now) overdue.push_back(member);
  }
  for (const MemberId member : overdue) {
    deadlines.erase(member);
    expected_.erase(member);
    sessions_.erase(member);
  }
  return overdue;
}

std::optional<Instant> Sessions::next_timeout() const {
  std::optional<Instant> next;
  for (const auto& [member, at] : away_at_) next = sooner(next, at);
  for (const auto& [member, at] : silent_at_) next = sooner(next, at);
  return next;
}

}  // namespace picket::agent
