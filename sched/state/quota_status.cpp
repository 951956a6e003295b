#include "sched/state/quota_status.h"

#include "sched/state/storage_quota.h"

namespace picket::sched {
namespace {

// The kind that a count/ key counts. Nothing for a kind that picket lacks, whose count is always zero.
std::optional<Kind> kind_counted_by(const QuotaKey& key) {
  for (const KindInfo& kind : all_kinds()) {
    if (kind.namespaced && kind.qualified(kind.plural) == key.resource.text) return kind.kind;
  }
  return std::nullopt;
}

// Scopes select pods, so a quota with scopes counts no other kind.
Quantity count_of(const Records& records, const ResourceQuota& quota, std::optional<Kind> kind) {
  if (!kind || !scopes_of(quota.spec).empty()) return {};
  return Quantity::from_units(static_cast<std::int64_t>(records.count(*kind, quota.metadata.name_space)));
}

}  // namespace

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
    const std::optional<Quantity> storage = storage_used(cluster, quota, name);
    used[name] = storage ? *storage : count_of(cluster.records(), quota, kind_counted_by(*key));
  }
  return used;
}

std::optional<QuotaExceeded> check_object_count(const Records& records, const NamespaceName& name_space,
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
      return QuotaExceeded{quota.metadata.name,
                           {{.key = name, .requested = Quantity(kOneUnit), .used = used, .limited = hard}}};
    }
  }
  return std::nullopt;
}

}  // namespace picket::sched
