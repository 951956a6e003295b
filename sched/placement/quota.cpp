#include "sched/placement/quota.h"

#include <algorithm>

namespace picket::sched {
namespace {

Room charge_of(const std::vector<Batch>& batches) {
  Room charge;
  for (const Batch& batch : batches) charge.add(batch.demand->charge, batch.count);
  return charge;
}

std::optional<Obstacle> check_specified(const NamespaceAccount& account, const Demand& demand) {
  for (const auto& [quota, bounds] : account.quotas) {
    Unspecified unspecified{quota};
    for (const Bound& bound : bounds) {
      const auto containers = demand.unspecified.find(bound.dimension);
      if (containers != demand.unspecified.end()) unspecified.containers[bound.key] = containers->second;
    }
    if (!unspecified.containers.empty()) return unspecified;
  }
  return std::nullopt;
}

struct Load {
  Amount used;
  Amount releasing;
  Amount promised;

  [[nodiscard]] Amount net() const { return used - releasing + promised; }
};

template <class LoadOf>
std::optional<Obstacle> check(const Ledger& ledger, const NamespaceName& name_space,
                              const std::vector<Batch>& batches, LoadOf load_of) {
  const NamespaceAccount& account = ledger.name_space(name_space);
  if (account.quotas.empty()) return std::nullopt;
  for (const Batch& batch : batches) {
    if (auto obstacle = check_specified(account, *batch.demand)) return obstacle;
  }
  const Room charge = charge_of(batches);
  for (const auto& [quota, bounds] : account.quotas) {
    OverQuota over{quota};
    for (const auto& [key, dimension, hard] : bounds) {
      const Amount requested = charge[dimension];
      const Load load = load_of(account, dimension, requested);
      // A quota that was lowered below its use still admits what asks for none of it.
      if (requested.is_zero() || load.net() + requested <= hard.amount()) continue;
      const ResourceName& resource = ledger.dimensions.resource(dimension);
      over.excesses.push_back({key, quantity_of(resource, requested), quantity_of(resource, load.used),
                               quantity_of(resource, load.releasing), quantity_of(resource, load.promised),
                               hard});
    }
    if (!over.excesses.empty()) return over;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Obstacle> check_admission(const Ledger& ledger, const NamespaceName& name_space,
                                        const std::shared_ptr<const Demand>& demand) {
  return check(ledger, name_space, {{.demand = demand, .count = 1}},
               [](const Account& account, Dimension each, Amount) { return Load{account.used[each]}; });
}

std::optional<Obstacle> check_quota(const Ledger& ledger, const Need& need, Horizon horizon, bool promised) {
  if (!need.charges_quota) return std::nullopt;
  return check(ledger, need.name_space, need.batches,
               [&](const Account& account, Dimension each, Amount own) {
                 const Load soon{account.used[each], account.releasing[each],
                                 account.pipelined[each] - (promised ? own : Amount())};
                 return horizon == Horizon::kNow && soon.used > soon.net() ? Load{soon.used} : soon;
               });
}

std::int32_t allowed_by_quota(const Ledger& ledger, const Need& need, const Batch& batch) {
  if (!need.charges_quota) return batch.count;
  const NamespaceAccount& account = ledger.name_space(need.name_space);
  if (check_specified(account, *batch.demand)) return 0;
  std::int32_t count = batch.count;
  for (const auto& [quota, bounds] : account.quotas) {
    for (const auto& [key, dimension, hard] : bounds) {
      const auto share = std::ranges::find(batch.demand->charge, dimension, &Share::dimension);
      if (share == batch.demand->charge.end()) continue;
      const Amount left = hard.amount() - std::max(account.used[dimension], account.used_soon(dimension));
      count = left.holds(share->amount, count);
    }
  }
  return count;
}

}  // namespace picket::sched
