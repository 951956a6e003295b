#include "agent/cluster/leader_session.h"

namespace picket::agent {
namespace {

constexpr Duration kSeekEvery{250};
constexpr Duration kSightingLasts{1'000};
constexpr Duration kLeaderQuietMax{4'000};

}  // namespace

LeaderSession::LeaderSession(EventLoop& loop, Network& network, MemberId self, Term fence, Duration heartbeat,
                             Hooks hooks)
    : loop_(loop),
      network_(network),
      self_(self),
      heartbeat_(heartbeat),
      hooks_(std::move(hooks)),
      timer_(loop.timer([this] { tick(); })),
      term_(fence),
      detached_at_(loop.now()) {
  timer_->set(loop.now());
}

void LeaderSession::learn(const KnownPeers& known_peers) {
  replicas_.clear();
  seen_at_.clear();
  for (const Contact& contact : known_peers.replicas) locate(contact.member, contact.address);
}

void LeaderSession::locate(MemberId replica, const Address& address) {
  replicas_[replica] = address;
  network_.locate(replica, address);
}

bool LeaderSession::seen_lately(MemberId replica) const {
  const auto seen = seen_at_.find(replica);
  return seen != seen_at_.end() && loop_.now() - seen->second < kSightingLasts;
}

// Only what was just heard at first hand is passed on, so an old address cannot keep going round.
void LeaderSession::receive(MemberId from, const LeaderQuery& query) {
  if (from == self_) return;
  if (query.address && replicas_.contains(from)) {
    locate(from, *query.address);
    seen_at_[from] = loop_.now();
  }
  for (const auto& [replica, address] : query.seen) {
    if (replica != self_ && replicas_.contains(replica) && !seen_lately(replica)) locate(replica, address);
  }
}

void LeaderSession::receive(MemberId from, const LeaderNotice& notice) {
  // A leader of this term or a later one holds all that was ever committed before, so the term alone is the
  // fence against stale assignments and stale reads.
  if (notice.term < term_ || (session_ && notice.term == term_)) return;
  if (from == notice.leader) return attach(notice);
  if (notice.address && !seen_lately(notice.leader)) locate(notice.leader, *notice.address);
  hooks_.send(notice.leader, LeaderQuery{});
}

void LeaderSession::receive(MemberId from, ToNode frame) {
  if (!session_ || from != session_->leader || frame.session != session_->id) return;
  if (frame.sequence <= session_->received) return;
  if (frame.sequence != session_->received.next()) return detach();
  session_->received = frame.sequence;
  hear_from(from);
  hooks_.on_message(std::move(frame.body));
}

void LeaderSession::hear_from(MemberId member) {
  if (!session_ || member != session_->leader) return;
  session_->heard_at = loop_.now();
  session_->answered = true;
}

void LeaderSession::receive(MemberId from, const Detach& detach) {
  if (session_ && detach.session == session_->id) lost(from);
}

void LeaderSession::lost(MemberId member) {
  if (session_ && session_->leader == member) detach();
}

void LeaderSession::start_over() {
  if (session_) detach();
}

void LeaderSession::send(ToLeader::Body body) {
  if (!session_) return;
  session_->sent = session_->sent.next();
  hooks_.send(session_->leader, ToLeader{session_->id, session_->sent, std::move(body)});
}

std::optional<LeaderNotice> LeaderSession::leader() const {
  if (!session_ || !session_->received) return std::nullopt;
  const auto known = replicas_.find(session_->leader);
  return LeaderNotice{term_, session_->leader,
                      known == replicas_.end() ? std::nullopt : std::optional(known->second)};
}

std::optional<Instant> LeaderSession::seeking_since() const {
  return session_ ? std::nullopt : std::optional(detached_at_);
}

void LeaderSession::attach(const LeaderNotice& invitation) {
  const MemberId leader = invitation.leader;
  term_ = invitation.term;
  leader_format_ = invitation.newest_format;
  session_ = Session{.leader = leader, .id = SessionId(loop_.random()), .heard_at = loop_.now()};
  Attach snapshot = hooks_.snapshot();
  snapshot.term = term_;
  snapshot.nonce = invitation.nonce;
  snapshot.newest_format = store::kNewestFormat;
  send(std::move(snapshot));
  // A leader needs no heartbeat to know that it is there, so a lone agent sleeps.
  timer_->set(leader == self_ ? std::nullopt : std::optional(loop_.now() + heartbeat_));
  hooks_.on_attached();
}

void LeaderSession::detach() {
  session_.reset();
  detached_at_ = loop_.now();
  timer_->set(loop_.now() + kSeekEvery / 5);
}

void LeaderSession::seek() {
  LeaderQuery query{hooks_.own_address()};
  for (const auto& [member, address] : replicas_) {
    if (seen_lately(member)) query.seen.push_back({member, address});
  }
  hooks_.send(self_, query);
  for (const auto& [member, address] : replicas_) {
    if (member != self_) hooks_.send(member, query);
  }
  network_.send_to_seeds(encode_frame(query));
}

void LeaderSession::tick() {
  if (session_ && loop_.now() - session_->heard_at > kLeaderQuietMax) return detach();
  // One unanswered heartbeat is reason to ask around, since a successor cannot dial a node that has no port.
  const bool in_touch = session_ && std::exchange(session_->answered, false);
  send(Heartbeat{});
  if (!in_touch) seek();
  timer_->set(loop_.now() + (in_touch ? heartbeat_ : std::min(heartbeat_, kSeekEvery)));
}

}  // namespace picket::agent
