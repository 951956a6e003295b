#include "agent/leader/membership/mesh_format.h"

#include <algorithm>

#include "agent/cluster/kind_gate.h"
#include "agent/cluster/record_keys.h"
#include "agent/codec/patch.h"
#include "base/log.h"

namespace picket::agent {
namespace {

// A member's record may date from before a rollback, so the member must confirm it by attaching. A lost
// worker need not: it gets no records, and is turned away if it comes back with an older picket.
bool is_upgraded(const Member& member, const MeshFormat::Membership& membership) {
  if (member.id == membership.health.leader) return true;
  const bool is_lost_worker =
      membership.health.lost.contains(member.id) &&
      std::ranges::count(membership.raft_members, member.id, &store::RaftMember::member) == 0;
  return member.newest_format >= store::kNewestFormat &&
         (is_lost_worker || std::ranges::count(membership.attached, member.id) > 0);
}

}  // namespace

void MeshFormat::review(const Membership& membership, bool has_room) {
  if (is_newest()) return;
  not_upgraded_.clear();
  for (const auto& [id, member] : membership.members) {
    if (!is_upgraded(member, membership)) not_upgraded_.push_back(member.name);
  }
  // A removed member can win an election for as long as it is in Raft's configuration.
  if (!not_upgraded_.empty() || !membership.health.removed.empty() || !has_room) return;
  format_ = store::kNewestFormat;
  changed_ = true;
  log::info("every node is upgraded, so the mesh moves to store format {}", format_);
}

sched::Verdict<> MeshFormat::check_request(const Request& request) const {
  const std::optional<std::string> what = created_beyond(format_, request);
  if (!what) return {};
  if (!not_upgraded_.empty()) return fail(refusal_to_create(*what, not_upgraded_));
  return sched::refuse(sched::Reason::kServiceUnavailable,
                       "the mesh can store this once a node's removal has ended, and its disks have room");
}

sched::Verdict<> MeshFormat::check_patch(const Patch& patch, const sched::Object& current) const {
  if (created_beyond(format_, Replace{current})) return {};
  sched::Verdict<Decoded> wanted = patched(current, patch.text, patch.type, Validation::kIgnore);
  // A patch that does not apply gets its own refusal from the write.
  return wanted ? check_request(Replace{std::move(wanted->object)}) : sched::Verdict<>();
}

sched::Verdict<> MeshFormat::check_node(store::Format newest) const {
  if (newest >= format_) return {};
  return sched::refuse(sched::Reason::kForbidden,
                       fmt::format("the mesh has store format {}, and this node's picket reads up to format "
                                   "{}: upgrade picket on this node",
                                   format_, newest));
}

void MeshFormat::finish_batch(store::Batch& batch) {
  if (format_ == store::kFirstFormat) use_first_format_keys(batch);
  if (std::exchange(changed_, false)) batch.puts.push_back(store::format_record(format_));
}

}  // namespace picket::agent
