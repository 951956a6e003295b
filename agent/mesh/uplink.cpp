#include "agent/mesh/uplink.h"

namespace picket::agent {
namespace {

constexpr Duration kSeekEvery{250};
constexpr Duration kLeaderQuietMax{4'000};

}  // namespace

Uplink::Uplink(World& world, Network& network, MemberId self, Term fence, Duration heartbeat, Hooks hooks)
    : world_(world),
      network_(network),
      self_(self),
      heartbeat_(heartbeat),
      hooks_(std::move(hooks)),
      alarm_(world.alarm([this] { tick(); })),
      term_(fence),
      detached_at_(world.now()) {
  alarm_->set(world.now());
}

void Uplink::learn(const Roster& roster) {
  replicas_.clear();
  for (const Contact& contact : roster.replicas) {
    replicas_[contact.member] = contact.address;
    network_.locate(contact.member, contact.address);
  }
}

void Uplink::receive(MemberId from, const Leads& leads) {
  // A leader of this term or a later one holds all that was ever committed before, so the term alone is the
  // fence against stale orders and stale reads.
  if (leads.term < term_ || (session_ && leads.term == term_)) return;
  if (from == leads.leader) return attach(from, leads.term);
  if (leads.address && replicas_.emplace(leads.leader, *leads.address).second) {
    network_.locate(leads.leader, *leads.address);
  }
  hooks_.send(leads.leader, WhoLeads{});
}

void Uplink::receive(MemberId from, ToNode frame) {
  if (!session_ || from != session_->leader || frame.session != session_->id) return;
  if (frame.sequence <= session_->received) return;
  if (frame.sequence != session_->received.next()) return detach();
  session_->received = frame.sequence;
  session_->heard_at = world_.now();
  hooks_.on_message(std::move(frame.body));
}

void Uplink::receive(MemberId from, const Detach& detach) {
  if (session_ && detach.session == session_->id) lost(from);
}

void Uplink::lost(MemberId member) {
  if (session_ && session_->leader == member) detach();
}

void Uplink::send(ToLeader::Body body) {
  if (!session_) return;
  session_->sent = session_->sent.next();
  hooks_.send(session_->leader, ToLeader{session_->id, session_->sent, std::move(body)});
}

std::optional<Leads> Uplink::leader() const {
  if (!session_ || !session_->received) return std::nullopt;
  const auto known = replicas_.find(session_->leader);
  return Leads{term_, session_->leader,
               known == replicas_.end() ? std::nullopt : std::optional(known->second)};
}

std::optional<Instant> Uplink::seeking_since() const {
  return session_ ? std::nullopt : std::optional(detached_at_);
}

void Uplink::attach(MemberId leader, Term term) {
  term_ = term;
  session_ = Session{.leader = leader, .id = SessionId(world_.random()), .heard_at = world_.now()};
  Attach whole = hooks_.whole_state();
  whole.term = term;
  send(std::move(whole));
  // A leader needs no heartbeat to know that it is there, so a lone agent sleeps.
  alarm_->set(leader == self_ ? std::nullopt : std::optional(world_.now() + heartbeat_));
  hooks_.on_attached();
}

void Uplink::detach() {
  session_.reset();
  detached_at_ = world_.now();
  alarm_->set(world_.now() + kSeekEvery / 5);
}

void Uplink::tick() {
  if (!session_) {
    hooks_.send(self_, WhoLeads{});
    for (const auto& [member, address] : replicas_) {
      if (member != self_) hooks_.send(member, WhoLeads{});
    }
    alarm_->set(world_.now() + kSeekEvery);
  } else if (world_.now() - session_->heard_at > kLeaderQuietMax) {
    detach();
  } else {
    send(Heartbeat{});
    alarm_->set(world_.now() + heartbeat_);
  }
}

}  // namespace picket::agent
