#include "sched/placement/quota.h"

#include <algorithm>

namespace picket::sched {
namespace {

std::optional<Obstacle> check_specified(const NamespaceAccount& account, const Demand& demand) {
  for (const auto& [name, quota] : account.quotas) {
    if (!quota.covers(demand)) continue;
    Unspecified unspecified{name};
    for (const Bound& bound : quota.bounds) {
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
  for (const auto& [name, quota] : account.quotas) {
    const Room charge = charge_to(quota, batches);
    OverQuota over{name};
    for (const auto& [key, dimension, hard] : quota.bounds) {
      const Amount requested = charge[dimension];
      const Load load = load_of(quota, dimension, requested);
      // A quota that was lowered below its use still admits what asks for none of it.
      if (requested.is_zero() || load.net() + requested <= hard.amount()) continue;
      const ResourceName& resource = ledger.dimensions.resource(dimension);
      over.excesses.push_back({key, quantity_of(resource, requested), quota.written(dimension, resource),
                               quantity_of(resource, load.releasing), quantity_of(resource, load.promised),
                               hard});
    }
    if (!over.excesses.empty()) return over;
  }
  return std::nullopt;
}

// What the key counts, if it is a kind that picket has. It has none of the others, so any bound on them
// holds.
std::optional<Kind> kind_counted_by(const QuotaKey& key) {
  for (const KindInfo& kind : kKinds) {
    if (kind.namespaced && counted_name(kind) == key.resource.text) return kind.kind;
  }
  return std::nullopt;
}

// Scopes choose among pods, so a quota that has any counts nothing else.
Quantity count_of(const Records& records, const ResourceQuota& quota, std::optional<Kind> kind) {
  if (!kind || !scopes_of(quota.spec).empty()) return {};
  return Quantity::from_units(std::ssize(records.list(*kind, quota.metadata.name_space)));
}

}  // namespace

std::string counted_name(const KindInfo& kind) {
  const std::size_t slash = kind.api_version.find('/');
  if (slash == std::string_view::npos) return std::string(kind.plural);
  return fmt::format("{}.{}", kind.plural, kind.api_version.substr(0, slash));
}

Room charge_to(const QuotaAccount& quota, const std::vector<Batch>& batches) {
  Room charge;
  for (const Batch& batch : batches) {
    if (quota.covers(*batch.demand)) charge.add(batch.demand->charge, batch.count);
  }
  return charge;
}

ResourceList used_of(const Cluster& cluster, const ResourceQuota& quota) {
  const Ledger& ledger = cluster.ledger();
  const QuotaAccount& account = ledger.name_space(quota.metadata.name_space).quotas.at(quota.metadata.name);
  ResourceList used;
  for (const auto& [key, dimension, hard] : account.bounds) {
    used[key] = account.written(dimension, ledger.dimensions.resource(dimension));
  }
  for (const auto& [name, hard] : quota.spec.hard) {
    const Result<QuotaKey> key = parse_quota_key(name);
    if (!key || key->measure != QuotaKey::Measure::kObjects) continue;
    used[name] = count_of(cluster.records(), quota, kind_counted_by(*key));
  }
  return used;
}

std::optional<Obstacle> check_object_count(const Records& records, const NamespaceName& name_space,
                                           Kind kind) {
  if (!info(kind).namespaced) return std::nullopt;
  for (const Serial serial : records.list(Kind::kResourceQuota, name_space)) {
    const auto& quota = std::get<ResourceQuota>(records.at(serial));
    if (!scopes_of(quota.spec).empty()) continue;
    for (const auto& [name, hard] : quota.spec.hard) {
      const Result<QuotaKey> key = parse_quota_key(name);
      if (!key || key->measure != QuotaKey::Measure::kObjects || kind_counted_by(*key) != kind) continue;
      const Quantity used = count_of(records, quota, kind);
      if (used < hard) continue;
      return OverQuota{quota.metadata.name,
                       {{.key = name, .requested = Quantity(kOneUnit), .used = used, .limited = hard}}};
    }
  }
  return std::nullopt;
}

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
  for (const auto& [name, quota] : account.quotas) {
    if (!quota.covers(*batch.demand)) continue;
    for (const auto& [key, dimension, hard] : quota.bounds) {
      const auto share = std::ranges::find(batch.demand->charge, dimension, &Share::dimension);
      if (share == batch.demand->charge.end()) continue;
      const Amount left = hard.amount() - std::max(quota.used[dimension], quota.used_soon(dimension));
      count = left.holds(share->amount, count);
    }
  }
  return count;
}

}  // namespace picket::sched
