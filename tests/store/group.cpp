#include "tests/store/group.h"

#include <algorithm>

#include "base/text.h"

namespace picket::store {
namespace {

constexpr Duration kStep{10};
constexpr Duration kRunTimeout{30'000};
constexpr int kRoundsMax = 1000;

void require(bool met, const char* otherwise) {
  if (!met) unexpected_fault({otherwise});
}

}  // namespace

Group::Group(unsigned size, unsigned voters, const ReplicaOptions& options) : options_(options) {
  must(Replica::bootstrap(*must(Database::open(members_[kA].dir.path())), kA, put("first")));
  for (MemberId member = kA; member.value <= size; member = member.next()) restart(member);
  for (MemberId member = kB; member.value <= voters; member = member.next()) {
    raft_member(kA, member, Role::kStandby);
    require(run_until([&] { return view(kA).raft_members.back().caught_up; }), "a standby never caught up");
    raft_member(kA, member, Role::kVoter);
  }
  run_for(2 * kHeartbeat);
}

bool Group::holds(MemberId member, const std::string& name) {
  return std::ranges::any_of(records(member), [&](const Record& held) { return held.key.name == name; });
}

MemberId Group::leader() {
  View best;
  for (const auto& [id, member] : members_)
    if (const View seen = view(id); seen.serving && seen.term > best.term) best = seen;
  return best.leader;
}

void Group::restart(MemberId member, const std::string& from_copy) {
  Member& restarted = members_[member];
  restarted.replica.reset();
  restarted.database.reset();
  if (!from_copy.empty()) copy_database(from_copy, restarted.dir.path());
  restarted.database = must(Database::open(restarted.dir.path()));
  options_.self = member;
  ++options_.seed;
  restarted.replica = std::make_unique<Replica>(*restarted.database, options_, now);
}

Index Group::propose(MemberId leader, const Batch& batch) {
  return must((*this)[leader].propose(view(leader).term, batch, now));
}

void Group::write(MemberId leader, const Batch& batch) {
  const Index index = propose(leader, batch);
  require(run_until([&] { return view(leader).applied >= index; }), "a write never committed");
}

void Group::raft_member(MemberId leader, MemberId member, std::optional<Role> role) {
  const Index before = view(leader).applied;
  must((*this)[leader].assign(member, role, now));
  require(run_until([&] { return view(leader).applied > before; }), "a change of roles never committed");
}

std::vector<Packet> Group::tell(MemberId from, MemberId to, const pb::Message& message) {
  (*this)[to].receive(from, message.SerializeAsString(), now);
  std::vector<Packet> replies;
  take_sent(to, replies);
  return replies;
}

std::vector<Packet> Group::take_sent() {
  std::vector<Packet> packets;
  for (const auto& [id, member] : members_) take_sent(id, packets);
  return packets;
}

void Group::take_sent(MemberId from, std::vector<Packet>& into) {
  for (const Message& message : (*this)[from].take_messages())
    PICKET_CHECK(into.emplace_back(Packet{from, message.to}).message.ParseFromString(message.bytes));
}

void Group::tick() {
  now += kStep;
  for (const auto& [id, member] : members_)
    if (const auto due = member.replica->wake_at(); due && *due <= now) member.replica->tick(now);
}

void Group::deliver() {
  for (int round = 0; round < kRoundsMax; ++round) {
    const std::vector<Packet> packets = take_sent();
    if (packets.empty()) return;
    for (const Packet& packet : packets) {
      if (!members_.contains(packet.to) || cut_off.contains(packet.from) || cut_off.contains(packet.to))
        continue;
      if (loses && loses(packet)) continue;
      (*this)[packet.to].receive(packet.from, packet.message.SerializeAsString(), now);
    }
  }
  unexpected_fault({"the members never stop talking"});
}

void Group::run_for(Duration duration) {
  const Instant end = now + duration;
  for (deliver(); now < end; deliver()) tick();
}

bool Group::run_until(const std::function<bool()>& done) {
  const Instant end = now + kRunTimeout;
  for (deliver(); !done() && now < end; deliver()) tick();
  return done();
}

pb::Message append_result(Term term, Index rejected, Index last) {
  pb::Message message;
  message.set_term(term.value);
  message.mutable_append_result()->set_rejected(rejected.value);
  message.mutable_append_result()->set_last_index(last.value);
  return message;
}

pb::Message vote_request(Term term, Index last_index, Term last_term) {
  pb::Message message;
  message.set_term(term.value);
  message.mutable_vote_request()->set_last_index(last_index.value);
  message.mutable_vote_request()->set_last_term(last_term.value);
  return message;
}

pb::Message heartbeat(Term term, Index previous_index, Term previous_term) {
  pb::Message message;
  message.set_term(term.value);
  message.mutable_append()->set_previous_index(previous_index.value);
  message.mutable_append()->set_previous_term(previous_term.value);
  return message;
}

std::string raft_members_of(const View& view) {
  std::vector<std::string> raft_members;
  raft_members.reserve(view.raft_members.size());
  for (const RaftMember& raft_member : view.raft_members)
    raft_members.push_back(std::to_string(raft_member.member.value) +
                           (raft_member.role == Role::kVoter ? "v" : "s"));
  return join(raft_members, " ");
}

}  // namespace picket::store
