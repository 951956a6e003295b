#include "sched/quota/quota_check.h"

#include <algorithm>

namespace picket::sched {
namespace {

std::optional<PendingReason> check_specified(const NamespaceAccount& account,
                                             const PodRequirements& requirements) {
  for (const auto& [name, quota] : account.quotas) {
    if (!quota.covers(requirements)) continue;
    QuotaMustSpecify unspecified{name};
    for (const QuotaLimit& bound : quota.bounds) {
      const auto containers = requirements.unspecified.find(bound.dimension);
      if (containers != requirements.unspecified.end())
        unspecified.containers[bound.key] = containers->second;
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
std::optional<PendingReason> check(const ResourceAccounts& accounts, const NamespaceName& name_space,
                                   const std::vector<PodSetRequest>& pod_sets, LoadOf load_of) {
  const NamespaceAccount& account = accounts.name_space(name_space);
  if (account.quotas.empty()) return std::nullopt;
  for (const PodSetRequest& pod_set : pod_sets) {
    if (auto reason = check_specified(account, *pod_set.requirements)) return reason;
  }
  for (const auto& [name, quota] : account.quotas) {
    const ResourceVector charge = charge_to(quota, pod_sets);
    OverQuota over{name};
    for (const auto& [key, dimension, hard] : quota.bounds) {
      const Amount requested = charge[dimension];
      const Load load = load_of(quota, dimension, requested);
      // A quota that was lowered below its use still admits what asks for none of it.
      if (requested.is_zero() || load.net() + requested <= hard.amount()) continue;
      const ResourceName& resource = accounts.dimensions.resource(dimension);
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

ResourceVector charge_to(const QuotaAccount& quota, const std::vector<PodSetRequest>& pod_sets) {
  ResourceVector charge;
  for (const PodSetRequest& pod_set : pod_sets) {
    if (quota.covers(*pod_set.requirements)) charge.add(pod_set.requirements->charge, pod_set.count);
  }
  return charge;
}

ResourceList used_of(const Cluster& cluster, const ResourceQuota& quota) {
  const ResourceAccounts& accounts = cluster.accounts();
  const QuotaAccount& account = accounts.name_space(quota.metadata.name_space).quotas.at(quota.metadata.name);
  ResourceList used;
  for (const auto& [key, dimension, hard] : account.bounds) {
    used[key] = account.written(dimension, accounts.dimensions.resource(dimension));
  }
  for (const auto& [name, hard] : quota.spec.hard) {
    const Result<QuotaKey> key = parse_quota_key(name);
    if (!key || key->measure != QuotaKey::Measure::kObjects) continue;
    used[name] = count_of(cluster.records(), quota, kind_counted_by(*key));
  }
  return used;
}

std::optional<PendingReason> check_object_count(const Records& records, const NamespaceName& name_space,
                                                Kind kind) {
  if (!info(kind).namespaced) return std::nullopt;
  for (const Serial serial : records.list(Kind::kResourceQuota, name_space)) {
    const auto& quota = object_cast<ResourceQuota>(records.at(serial));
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

std::optional<PendingReason> check_admission(const ResourceAccounts& accounts,
                                             const NamespaceName& name_space,
                                             const std::shared_ptr<const PodRequirements>& requirements) {
  return check(accounts, name_space, {{.requirements = requirements, .count = 1}},
               [](const Account& account, Dimension each, Amount) { return Load{account.used[each]}; });
}

std::optional<PendingReason> check_quota(const ResourceAccounts& accounts, const GangRequest& request,
                                         Horizon horizon, bool promised) {
  if (!request.charges_quota) return std::nullopt;
  return check(accounts, request.name_space, request.pod_sets,
               [&](const Account& account, Dimension each, Amount own) {
                 const Load soon{account.used[each], account.releasing[each],
                                 account.pipelined[each] - (promised ? own : Amount())};
                 return horizon == Horizon::kNow && soon.used > soon.net() ? Load{soon.used} : soon;
               });
}

std::int32_t allowed_by_quota(const ResourceAccounts& accounts, const GangRequest& request,
                              const PodSetRequest& pod_set) {
  if (!request.charges_quota) return pod_set.count;
  const NamespaceAccount& account = accounts.name_space(request.name_space);
  if (check_specified(account, *pod_set.requirements)) return 0;
  std::int32_t count = pod_set.count;
  for (const auto& [name, quota] : account.quotas) {
    if (!quota.covers(*pod_set.requirements)) continue;
    for (const auto& [key, dimension, hard] : quota.bounds) {
      const auto item =
          std::ranges::find(pod_set.requirements->charge, dimension, &ResourceAmount::dimension);
      if (item == pod_set.requirements->charge.end()) continue;
      const Amount left = hard.amount() - std::max(quota.used[dimension], quota.used_soon(dimension));
      count = left.holds(item->amount, count);
    }
  }
  return count;
}

}  // namespace picket::sched
