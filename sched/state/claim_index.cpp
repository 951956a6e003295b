#include "sched/state/claim_index.h"

namespace picket::sched {
namespace {

// How one pod counts among a claim's holders.
struct Holding {
  NodeName node;
  Uid service;
  bool leaving = false;
  bool overdue = false;

  bool operator==(const Holding&) const = default;
};

std::optional<Holding> holding_of(const Pod* pod) {
  if (pod == nullptr || is_unplaced(*pod) || is_gone(*pod)) return std::nullopt;
  const PodStatus& status = pod->status;
  if (status.teardown && !status.teardown->live_threads) return std::nullopt;  // Zombies have no file open.
  const std::optional<Owner> owner = owner_of(*pod);
  const bool leaving = status.task != TaskStatus::kBound && status.task != TaskStatus::kRunning;
  return Holding{pod->spec.node,
                 owner && !info(owner->kind).is_job && !leaving ? owner->reference->uid : Uid(), leaving,
                 leaving && status.task != TaskStatus::kReleasing};
}

// Returns whether the set has become empty, or stopped being so.
bool set_membership(std::set<Serial>& pods, Serial pod, bool member) {
  const bool was_empty = pods.empty();
  member ? void(pods.insert(pod)) : void(pods.erase(pod));
  return was_empty != pods.empty();
}

// Returns whether the key has come or gone.
template <class Key>
bool count_under(std::map<Key, std::int32_t>& counts, const Key& key, std::int32_t sign) {
  const std::int32_t count = counts[key] += sign;
  if (count == 0) counts.erase(key);
  return count == std::max(sign, 0);
}

bool count_holding(ClaimHolders& holders, const Holding& holding, std::int32_t sign) {
  const bool by_node = count_under(holders.by_node, holding.node, sign);
  const bool by_service = !holding.service.empty() && count_under(holders.by_service, holding.service, sign);
  return by_node || by_service;
}

}  // namespace

bool is_same_class(const StorageClassName& a, const StorageClassName& b) {
  return a == b || (is_default_class(a) && is_default_class(b));
}

std::vector<Ref> ClaimIndex::follow(const Pod* before, const Pod* after,
                                    const std::vector<ObjectName>& claims) {
  if (claims.empty()) return {};
  const std::optional<Holding> was = holding_of(before);
  const std::optional<Holding> is = holding_of(after);
  if (was == is) return {};
  const Metadata& pod = (after != nullptr ? after : before)->metadata;
  std::vector<Ref> changed;
  for (const ObjectName& name : claims) {
    const Ref claim = claim_ref(pod.name_space, name);
    ClaimHolders& holders = holders_[claim];
    bool differs = set_membership(holders.pods, pod.created_in, is.has_value());
    differs |= set_membership(holders.leaving, pod.created_in, is && is->leaving);
    differs |= set_membership(holders.overdue, pod.created_in, is && is->overdue);
    if (is) differs |= count_holding(holders, *is, 1);
    if (was) differs |= count_holding(holders, *was, -1);
    if (holders.pods.empty()) holders_.erase(claim);
    if (differs) changed.push_back(claim);
  }
  return changed;
}

void ClaimIndex::follow(const PersistentVolumeClaim* before, const PersistentVolumeClaim* after) {
  if (after != nullptr) count(*after, 1);
  if (before != nullptr) count(*before, -1);
}

void ClaimIndex::count(const PersistentVolumeClaim& claim, std::int32_t sign) {
  auto& by_class = totals_[claim.metadata.name_space];
  const StorageClassName storage_class = claim.spec.storage_class.value_or(StorageClassName());
  ClaimTotals& totals = by_class[storage_class];
  const Amount size = storage_in(claim.spec.resources.requests).amount();
  totals = {totals.count + sign, sign > 0 ? totals.storage + size : totals.storage - size};
  if (totals.count == 0) by_class.erase(storage_class);
  if (by_class.empty()) totals_.erase(claim.metadata.name_space);
}

const ClaimHolders* ClaimIndex::holders_of(const Ref& claim) const {
  const auto found = holders_.find(claim);
  return found == holders_.end() ? nullptr : &found->second;
}

ClaimTotals ClaimIndex::totals(const NamespaceName& name_space,
                               const std::optional<StorageClassName>& storage_class) const {
  ClaimTotals sum;
  const auto by_class = totals_.find(name_space);
  if (by_class == totals_.end()) return sum;
  for (const auto& [name, each] : by_class->second) {
    if (!storage_class || is_same_class(name, *storage_class))
      sum = {sum.count + each.count, sum.storage + each.storage};
  }
  return sum;
}

}  // namespace picket::sched
