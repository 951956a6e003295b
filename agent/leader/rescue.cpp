// The part of the leader that deals with disks: full, damaged, cloned, or copied to a backup.
#include "agent/cluster/keys.h"
#include "agent/cluster/recovery.h"
#include "agent/leader/leader.h"
#include "base/log.h"
#include "sched/state/configs.h"

namespace picket::agent {

// Asking again is harmless, since the successor remembers whose place it took.
sched::Verdict<Certificate> Members::readmit(const Join& join) {
  const auto malformed = [](const Error& error) {
    return sched::Refusal{sched::Reason::kBadRequest, error.message};
  };
  const Fingerprint former = PICKET_TRY(fingerprint_of(join.key).map_error(malformed));
  const Fingerprint key = PICKET_TRY(fingerprint_of(join.successor).map_error(malformed));
  Certificate chain = PICKET_TRY(certify(authority_, join.successor).map_error(malformed));
  const MemberId id = member_id_of(key);
  const Member* holder = find(join.name);
  if (holder != nullptr && holder->key == key && holder->former_key == former) return chain;
  if (holder == nullptr || holder != find(former) || find(id) != nullptr || is_removed(id))
    return sched::refuse(sched::Reason::kNotFound, "this node is no longer a member of the mesh");

  log::warning("node {} has lost its database, and rejoins under a new identity", join.name);
  remove(holder->id);
  members_[id] = {
      .id = id, .key = key, .name = join.name, .former_key = former, .earlier_keys = holder->earlier_keys};
  members_[id].earlier_keys.push_back(holder->key);
  changed_.insert(id);
  return chain;
}

Reply Leader::check_identity(const CheckIdentity& check) {
  const Result<Fingerprint> key = fingerprint_of(check.key);
  const Member* member = key ? members_.find(*key) : nullptr;
  // A removed member is dismissed once it connects.
  if (member == nullptr) return {.identity = IdentityState::kFree};
  const IdentityState state =
      identity_checks_.judge(*member, *key, sessions_.session_of(member->id).has_value(), check, loop_.now());
  if (check.refused) assign_roles();  // Every node logs the warnings that come with the seats.
  return {.identity = state};
}

Reply Leader::readmit(const Join& join) {
  // A damaged copy of a member's disk must not displace the member.
  const Member* holder = members_.find(join.name);
  if (holder != nullptr && sessions_.session_of(holder->id) &&
      holder == members_.find(fingerprint_of(join.key).value_or(Fingerprint()))) {
    return refused(sched::Reason::kServiceUnavailable,
                   fmt::format("an agent of node {} is still in touch with the leader", join.name));
  }
  const MemberId replaced = holder != nullptr ? holder->id : MemberId();
  const sched::Verdict<Certificate> chain = members_.readmit(join);
  if (!chain) return {.refusal = chain.error()};
  writes_.forget(replaced);
  sessions_.expect(members_.find(join.name)->id, loop_.now());
  set_timer();

  Reply reply{.joined = JoinResult{*chain, members_.known_peers(storage_.view().raft_members)},
              .assignments = scheduler_.assignments(join.name),
              .peer_lists = peer_lists_.whole(join.name)};
  const std::vector<sched::Config> configs = scheduler_.configs(reply.assignments);
  for (sched::Assignment& each : reply.assignments) each.configs = sched::configs_for(each, configs);
  return reply;
}

void Leader::back_up(MemberId from, RequestId id) {
  storage_.back_up(lifetime_.guard([this, from, id](Result<std::string> archive) {
    sessions_.send(
        from, ForwardedReply{id, archive ? Reply{.document = std::move(*archive)}
                                         : refused(sched::Reason::kInternalError, archive.error().message)});
  }));
}

// A recovery or a restore leaves nodes that no agent will ever speak for.
void Leader::lose_nodes_without_members() {
  for (const sched::Object& node : scheduler_.list(sched::Kind::kNode, {}, {})) {
    const sched::NodeName name(sched::metadata_of(node).name.text);
    if (members_.find(name) == nullptr) scheduler_.node_silent(name, now());
  }
}

void Leader::review_disks() {
  if (const Member* self = members_.find(setup_.self)) disks_.note(*self, storage_.shortage());
  // A lost voter's room is of no use: every write then needs the others' disks.
  std::vector<store::RaftMember> raft_members = storage_.view().raft_members;
  std::erase_if(raft_members, [&](const store::RaftMember& raft_member) {
    const Member* member = members_.find(raft_member.member);
    const NodeStates::State* mark = member != nullptr ? node_states_.find(member->name) : nullptr;
    return raft_member.member != setup_.self && mark != nullptr && mark->silent;
  });
  DiskPressure::Advice advice = disks_.advise(raft_members, setup_.self);
  writes_.refuse_new_work(std::move(advice.no_new_work));
  if (members_.find(advice.successor) != nullptr) hand_over_to(advice.successor);
}

}  // namespace picket::agent
