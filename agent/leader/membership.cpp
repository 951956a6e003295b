// The part of the leader that seats members, removes them, and gives up the lead.
#include "agent/leader/leader.h"
#include "agent/leader/reads.h"
#include "agent/mesh/pod_names.h"
#include "base/log.h"

namespace picket::agent {
namespace {

constexpr Duration kHandOverWithin{1'200};  // Raft gives up after an election timeout.
constexpr Duration kHandOverEvery{3'000};   // So that work goes on between tries that fail.

}  // namespace

Muster Leader::muster() const {
  Muster muster{.leader = setup_.self};
  for (const auto& [id, member] : members_.all()) {
    const NodeMarks::Mark* mark = marks_.find(member.name);
    if (mark == nullptr) continue;
    if (mark->silent) muster.lost.insert(id);
    if (mark->worker_only || !member.address) muster.worker_only.insert(id);
    // A copy would use up its ballast, and the roles would not settle while it tried to catch up.
    const bool lacks_room = disks_.is_full(id) && role_name(storage_.view().seats, id) != "voter";
    if (!mark->silent && member.address && sessions_.session_of(id) && !lacks_room) muster.able.insert(id);
  }
  for (const store::Seat& seat : storage_.view().seats) {
    if (members_.find(seat.member) == nullptr) muster.removed.insert(seat.member);
  }
  return muster;
}

std::vector<std::string> Leader::mesh_warnings() const {
  std::vector<std::string> warnings = identity_checks_.warnings(world_.now());
  std::ranges::move(seat_warnings(storage_.view().seats, members_.all()), std::back_inserter(warnings));
  return warnings;
}

void Leader::arrange_seats() {
  if (sessions_.gathering()) return;  // Those who have yet to attach would be passed over.
  const std::vector<store::Seat>& seats = storage_.view().seats;
  const SeatPlan plan = plan_seats(seats, muster());
  if (plan.next) storage_.assign(plan.next->member, plan.next->role);
  if (plan.successor) hand_over_to(plan.successor);

  const Seating seating{members_.roster(seats), plan.settled,
                        plan.settled ? mesh_warnings() : seating_.warnings};
  if (std::exchange(seating_, seating) == seating) return;
  for (const MemberId id : sessions_.attached()) sessions_.send(id, seating);
}

void Leader::log_seat_changes(const std::vector<store::Seat>& before) const {
  if (before.empty()) return;
  for (const auto* seats : {&before, &storage_.view().seats}) {
    for (const store::Seat& seat : *seats) {
      const std::string_view was = role_name(before, seat.member);
      const std::string_view is = role_name(storage_.view().seats, seat.member);
      const Member* member = members_.find(seat.member);
      const bool first_mention =
          seats == &before || std::ranges::count(before, seat.member, &store::Seat::member) == 0;
      if (was != is && first_mention && member != nullptr) log::info("node {} is now a {}", member->name, is);
    }
  }
}

bool Leader::hand_over() {
  const MemberId successor = successor_in(storage_.view().seats, muster());
  if (successor) hand_over_to(successor);
  return static_cast<bool>(successor);
}

void Leader::hand_over_to(MemberId voter) {
  if (handed_over_at_ && world_.now() < *handed_over_at_ + kHandOverEvery) return;
  handed_over_at_ = world_.now();
  log::info("handing the lead to node {}", members_.find(voter)->name);
  storage_.hand_over(voter);
  set_alarm();
}

bool Leader::handing_over() const {
  return handed_over_at_ && world_.now() < *handed_over_at_ + kHandOverWithin;
}

// A silent node may only be rebooting, and wipes itself when it hears that it was removed.
sched::Verdict<> Leader::check_no_data_is_lost(const Delete& removal) const {
  const sched::NodeName node(removal.ref.name.text);
  if (removal.options.grace == sched::Seconds(0)) return {};
  std::vector<sched::Pod> holders;
  for (const sched::Ref& ref : scheduler_.refs(sched::Kind::kPod, {})) {
    const sched::Verdict<sched::Object> object = scheduler_.peek(ref);
    const auto* pod = object ? std::get_if<sched::Pod>(&*object) : nullptr;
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

std::optional<Reply> Leader::remove_node(MemberId from, const Ask& ask) {
  const auto& removal = std::get<Delete>(ask.request);
  const Member* member = members_.find(sched::NodeName(removal.ref.name.text));
  if (member == nullptr) return writes_.apply(scheduler_, from, ask, now());

  std::set<MemberId> going = members_.leaving();
  going.insert(member->id);
  if ((going.contains(setup_.self) || members_.is_removed(setup_.self)) && !muster().has_heir_to(going)) {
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
    sessions_.send_orders(member.id, {.complete = true});
    sessions_.forget(member.id);
    ports_.forget(member.id);
  }
  if (!removed.empty()) arrange_seats();
}

}  // namespace picket::agent
