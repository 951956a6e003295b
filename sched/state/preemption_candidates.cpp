#include "sched/state/preemption_candidates.h"

#include <algorithm>

#include "sched/model/pod/restartable.h"
#include "sched/state/resource_accounts.h"

namespace picket::sched {
namespace {

void tally_under(std::map<NamespaceName, std::set<PreemptionCandidates::Candidate>>& lists,
                 const NamespaceName& name, const PreemptionCandidates::Candidate& holder,
                 std::int32_t count) {
  const auto list = lists.try_emplace(name).first;
  tally(list->second, holder, count);
  if (list->second.empty()) lists.erase(list);
}

}  // namespace

void PreemptionCandidates::follow(const Gang& gang, const Metadata& owner) {
  const Serial serial = owner.created_in;
  Entry entry{gang.queue, gang.name_space, gang.rank.priority, !is_protected(owner)};
  entry.elastic = entry.evictable && gang.starting == 0 && gang.members.ready > gang.minimum;

  const auto [kept, added] = entries_.try_emplace(serial);
  if (entry == kept->second) return;
  if (!added) list(serial, kept->second, -1);
  list(serial, kept->second = std::move(entry), 1);
}

void PreemptionCandidates::forget(Serial gang) {
  if (const auto entry = entries_.extract(gang)) list(gang, entry.mapped(), -1);
}

void PreemptionCandidates::list(Serial gang, const Entry& entry, std::int32_t count) {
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
  std::map<Revision, std::int32_t>& victims = stuck_victims_[eviction.preemptor];
  victims[eviction.id] += count;
  if (victims[eviction.id] == 0) victims.erase(eviction.id);
  if (victims.empty()) stuck_victims_.erase(eviction.preemptor);
}

std::size_t PreemptionCandidates::stuck_evictions(Serial preemptor) const {
  const auto found = stuck_victims_.find(preemptor);
  return found == stuck_victims_.end() ? 0 : found->second.size();
}

}  // namespace picket::sched
