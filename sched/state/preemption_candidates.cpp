#include "sched/state/preemption_candidates.h"

#include <algorithm>

#include "sched/model/pod/restartable.h"
#include "sched/state/resource_accounts.h"

namespace picket::sched {
namespace {

bool has_live_members(const Gang& gang) { return gang.members.ready > gang.members.succeeded; }

// Whether the gang lacks members only for want of resources or quota. Bare pods cannot be recreated, so their
// gangs are never evicted for this.
bool is_below_minimum(const Gang& gang) {
  if (!gang.makes_pods || gang.halted || !has_live_members(gang) ||
      gang.starting + gang.promised + gang.leaving > 0)
    return false;
  const auto present = [&](const MemberCounts& count) {
    return count.ready + (gang.may_requeue ? 0 : count.failed);
  };
  return std::ranges::any_of(gang.parts, [&](const auto& each) {
    const PodSet& part = each.second;
    const RoleCount& role = gang.roles.at(part.role);
    return part.unplaced > 0 && (present(gang.members) < gang.minimum || present(role) < role.minimum);
  });
}

void tally_under(std::map<NamespaceName, std::set<PreemptionCandidates::Candidate>>& lists,
                 const NamespaceName& name, const PreemptionCandidates::Candidate& holder,
                 std::int32_t count) {
  const auto list = lists.try_emplace(name).first;
  tally(list->second, holder, count);
  if (list->second.empty()) lists.erase(list);
}

}  // namespace

void PreemptionCandidates::follow(const Gang& gang, const Metadata& owner, Instant now) {
  const Serial serial = owner.created_in;
  if (!has_live_members(gang) && gang.promised == 0) return forget(serial);
  Entry entry{gang.queue, gang.name_space, gang.rank.priority, !is_protected(owner)};
  entry.elastic = entry.evictable && gang.starting == 0 && gang.members.ready > gang.minimum;

  const auto [kept, added] = entries_.try_emplace(serial);
  if (is_below_minimum(gang)) entry.recover_by = kept->second.recover_by.value_or(now + kBelowMinimumTimeout);
  if (entry == kept->second) return;
  if (!added) list(serial, kept->second, -1);
  list(serial, kept->second = std::move(entry), 1);
}

void PreemptionCandidates::forget(Serial gang) {
  if (const auto entry = entries_.extract(gang)) list(gang, entry.mapped(), -1);
}

void PreemptionCandidates::list(Serial gang, const Entry& entry, std::int32_t count) {
  if (entry.recover_by) tally(below_minimum_, {*entry.recover_by, gang}, count);
  if (!entry.evictable) return;
  const Candidate holder{entry.priority, gang};
  Lists& lists = by_queue_[entry.queue];
  tally(lists.all, holder, count);
  tally_under(lists.by_namespace, entry.name_space, holder, count);
  if (entry.elastic) {
    tally(lists.elastic, holder, count);
    tally_under(elastic_, entry.name_space, holder, count);
  }
  if (lists.all.empty()) by_queue_.erase(entry.queue);
}

void PreemptionCandidates::count_stuck(const Eviction& eviction, std::int32_t count) {
  std::map<Revision, std::int32_t>& victims = stuck_victims_[eviction.claimant];
  victims[eviction.id] += count;
  if (victims[eviction.id] == 0) victims.erase(eviction.id);
  if (victims.empty()) stuck_victims_.erase(eviction.claimant);
}

std::size_t PreemptionCandidates::stuck_evictions(Serial claimant) const {
  const auto found = stuck_victims_.find(claimant);
  return found == stuck_victims_.end() ? 0 : found->second.size();
}

std::optional<Serial> PreemptionCandidates::take_overdue(Instant now) {
  if (below_minimum_.empty() || below_minimum_.begin()->first > now) return std::nullopt;
  return below_minimum_.extract(below_minimum_.begin()).value().second;
}

std::optional<Instant> PreemptionCandidates::wake_at() const {
  if (below_minimum_.empty()) return std::nullopt;
  return below_minimum_.begin()->first;
}

}  // namespace picket::sched
