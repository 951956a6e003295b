// The part of the leader that seats members, removes them, and gives up the lead.
#include "agent/cluster/pod_names.h"
#include "agent/leader/leader.h"
#include "agent/leader/requests/reads.h"
#include "base/log.h"

namespace picket::agent {
namespace {

constexpr Duration kHandOverWithin{1'200};  // Raft gives up after an election timeout.
constexpr Duration kHandOverEvery{3'000};   // So that work goes on between tries that fail.

}  // namespace

MemberHealth Leader::member_health() const {
  MemberHealth member_health{.leader = setup_.self};
  for (const auto& [id, member] : members_.all()) {
    const NodeStates::State* mark = node_states_.find(member.name);
    if (mark == nullptr) continue;
    if (mark->silent) member_health.lost.insert(id);
    if (mark->worker_only || !member.address) member_health.worker_only.insert(id);
    // A copy would use up its ballast, and the roles would not settle while it tried to catch up.
    const bool lacks_room = disks_.is_full(id) && role_name(storage_.view().raft_members, id) != "voter";
    if (!mark->silent && member.address && sessions_.session_of(id) && !lacks_room)
      member_health.able.insert(id);
  }
  for (const store::RaftMember& raft_member : storage_.view().raft_members) {
    if (members_.find(raft_member.member) == nullptr) member_health.removed.insert(raft_member.member);
  }
  return member_health;
}

std::vector<std::string> Leader::mesh_warnings() const {
  std::vector<std::string> warnings = identity_checks_.warnings(loop_.now());
  std::ranges::move(redundancy_warnings(storage_.view().raft_members, members_.all()),
                    std::back_inserter(warnings));
  return warnings;
}

void Leader::assign_roles() {
  if (sessions_.gathering()) return;  // Those who have yet to attach would be passed over.
  const std::vector<store::RaftMember>& raft_members = storage_.view().raft_members;
  const RolePlan plan = plan_roles(raft_members, member_health());
  if (plan.next) storage_.assign(plan.next->member, plan.next->role);
  if (plan.successor) hand_over_to(plan.successor);

  const MembershipStatus membership{members_.known_peers(raft_members), plan.settled,
                                    plan.settled ? mesh_warnings() : membership_.warnings};
  if (std::exchange(membership_, membership) == membership) return;
  for (const MemberId id : sessions_.attached()) sessions_.send(id, membership);
}

void Leader::log_role_changes(const std::vector<store::RaftMember>& before) const {
  if (before.empty()) return;
  for (const auto* raft_members : {&before, &storage_.view().raft_members}) {
    for (const store::RaftMember& raft_member : *raft_members) {
      const std::string_view was = role_name(before, raft_member.member);
      const std::string_view is = role_name(storage_.view().raft_members, raft_member.member);
      const Member* member = members_.find(raft_member.member);
      const bool first_mention =
          raft_members == &before ||
          std::ranges::count(before, raft_member.member, &store::RaftMember::member) == 0;
      if (was != is && first_mention && member != nullptr) log::info("node {} is now a {}", member->name, is);
    }
  }
}

bool Leader::hand_over() {
  const MemberId successor = successor_in(storage_.view().raft_members, member_health());
  if (successor) hand_over_to(successor);
  return static_cast<bool>(successor);
}

void Leader::hand_over_to(MemberId voter) {
  if (handed_over_at_ && loop_.now() < *handed_over_at_ + kHandOverEvery) return;
  handed_over_at_ = loop_.now();
  log::info("handing the lead to node {}", members_.find(voter)->name);
  storage_.hand_over(voter);
  set_timer();
}

bool Leader::handing_over() const {
  return handed_over_at_ && loop_.now() < *handed_over_at_ + kHandOverWithin;
}

// A silent node may only be rebooting, and wipes itself when it hears that it was removed.
sched::Verdict<> Leader::check_no_data_is_lost(const Delete& removal) const {
  const sched::NodeName node(removal.ref.name.text);
  if (removal.options.grace == sched::Seconds(0)) return {};
  std::vector<sched::Pod> holders;
  for (const sched::Ref& ref : scheduler_.refs(sched::Kind::kPod, {})) {
    const sched::Verdict<sched::Object> object = scheduler_.peek(ref);
    const auto* pod = object ? object_cast<sched::Pod>(&*object) : nullptr;
    if (pod == nullptr || pod->spec.node != node || sched::is_deleted(*pod)) continue;
    if (sched::has_outcome(*pod) || (sched::has_started(*pod) && sched::has_empty_dir(pod->spec)))
      holders.push_back(*pod);
  }
  if (holders.empty()) return {};
  return sched::refuse(
      sched::Reason::kConflict,
      fmt::format("node {} has the only copy of the output and files of {}. Save what you need, then delete "
                  "that work, or use `picket leave --delete-output` or `picket delete node {} --force`",
                  node, full_names(holders), node));
}

std::optional<Reply> Leader::remove_node(MemberId from, const ForwardedRequest& ask) {
  const auto& removal = std::get<Delete>(ask.request);
  const Member* member = members_.find(sched::NodeName(removal.ref.name.text));
  if (member == nullptr) return writes_.apply(scheduler_, from, ask, now());

  std::set<MemberId> going = members_.leaving();
  going.insert(member->id);
  if ((going.contains(setup_.self) || members_.is_removed(setup_.self)) &&
      !member_health().has_successor_to(going)) {
    return refused(
        sched::Reason::kConflict,
        fmt::format("node {} cannot be removed, since no other could hold the mesh's state: that "
                    "takes a node that is up, has --listen and room on its disk, and is not labelled {}",
                    member->name, kWorkerOnlyLabel));
  }

  if (const sched::Verdict<> safe = check_no_data_is_lost(removal); !safe)
    return Reply{.refusal = safe.error()};

  const bool had_node = scheduler_.peek(removal.ref).has_value();
  std::optional<Reply> reply = writes_.apply(scheduler_, from, ask, now());
  if (!reply) return reply;
  // One that joined and never attached has no Node, but holds a name.
  const bool in_name_only = !had_node && reply->refusal && removal.options.only_if_uid.empty();
  if (in_name_only) reply = reply_with(sched::Node{{removal.ref.name}});
  if (in_name_only ? !removal.dry_run : had_node && !scheduler_.peek(removal.ref)) {
    members_.remove(member->id);
    writes_.forget(member->id);
  }
  return reply;
}

// Its pods are being replaced, so it stops them now, though it keeps its seat until the mesh can spare it.
void Leader::finish_removals() {
  const std::vector<Member> removed = members_.take_removed();
  for (const Member& member : removed) {
    log::info("removed node {}", member.name);
    sessions_.send_assignments(member.id, {.complete = true});
    sessions_.forget(member.id);
    ports_.forget(member.id);
  }
  if (!removed.empty()) assign_roles();
}

}  // namespace picket::agent
