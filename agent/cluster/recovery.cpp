#include "agent/cluster/recovery.h"

#include <algorithm>

#include "base/text.h"

namespace picket::agent {
namespace {

constexpr std::uint64_t kLostWritesMax = 1'000'000'000;

std::string listed_or_none(std::vector<std::string> names) {
  std::ranges::sort(names);
  return names.empty() ? "none" : join(names, ", ");
}

}  // namespace

Counters skip_lost_revisions(Counters counters) {
  counters.revision.value += kLostWritesMax;
  return counters;
}

Result<RecoveryPlan> plan_recovery(MemberId self, const store::RecordScan& records,
                                   const std::vector<store::RaftMember>& raft_members) {
  std::int64_t jobs = 0;
  std::int64_t pods = 0;
  const ReplicatedState state = PICKET_TRY(read_replicated(records, [&](const sched::Object& object) {
    if (sched::info(object.kind()).is_job) ++jobs;
    if (sched::holds<sched::Pod>(object)) ++pods;
  }));
  if (!state.members.contains(self)) return fail("this node is not a member of the mesh");
  RecoveryPlan plan{.changes = {.puts = {record_of(skip_lost_revisions(state.counters))}}};
  std::vector<std::string> locked_out;
  std::vector<std::string> staying;
  for (const auto& [id, member] : state.members) {
    const auto raft_member = std::ranges::find(raft_members, id, &store::RaftMember::member);
    if (id != self && raft_member != raft_members.end() && raft_member->role == store::Role::kVoter) {
      add_removal(member, plan.changes);
      locked_out.push_back(member.name.text);
    } else if (id != self) {
      staying.push_back(member.name.text);
    }
  }
  plan.report = fmt::format(
      "Sole voter:   {}\n"
      "Kept:         every write up to resourceVersion {} (jobs: {}, pods: {})\n"
      "May be lost:  any later write, even one that was acknowledged. Jobs made since are gone, and their\n"
      "              pods are killed. What was deleted since is back, and may run again. A token or\n"
      "              credential that was revoked since holds again.\n"
      "Locked out:   {}\n"
      "              Their pods become Unknown. One that comes back kills its pods and erases its copy,\n"
      "              and can then join as a new node.\n"
      "Members that carry on: {}\n",
      state.members.at(self).name, state.counters.revision, jobs, pods, listed_or_none(locked_out),
      listed_or_none(staying));
  return plan;
}

}  // namespace picket::agent
