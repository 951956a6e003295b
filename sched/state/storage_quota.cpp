#include "sched/state/storage_quota.h"

namespace picket::sched {
namespace {

struct StorageKey {
  std::optional<StorageClassName> storage_class;  // Nothing for all classes.
  bool counts = false;                            // Otherwise the key sums sizes.

  [[nodiscard]] Amount charge_of(const ClaimSpec& claim) const {
    if (storage_class && !is_same_class(*storage_class, claim.storage_class.value_or(StorageClassName())))
      return {};
    return counts ? kOneUnit : storage_in(claim.resources.requests).amount();
  }
  [[nodiscard]] Quantity written(Amount amount) const {
    return counts ? Quantity(amount) : Quantity::from_bytes(amount);
  }
};

// Scopes select pods, so a quota with scopes bounds no claim.
std::optional<StorageKey> storage_key_of(const ResourceQuota& quota, std::string_view key) {
  constexpr std::string_view kOfClass = ".storageclass.storage.k8s.io/";
  if (!scopes_of(quota.spec).empty()) return std::nullopt;
  StorageKey parsed;
  if (const std::size_t at = key.find(kOfClass); at != std::string_view::npos) {
    parsed.storage_class = StorageClassName(std::string(key.substr(0, at)));
    key.remove_prefix(at + kOfClass.size());
  }
  parsed.counts = key == "persistentvolumeclaims" || key == "count/persistentvolumeclaims";
  return parsed.counts || key == "requests.storage" ? std::optional(parsed) : std::nullopt;
}

Amount used_under(const Cluster& cluster, const ResourceQuota& quota, const StorageKey& key) {
  const ClaimTotals totals = cluster.claims().totals(quota.metadata.name_space, key.storage_class);
  return key.counts ? Amount::from_units(totals.count) : totals.storage;
}

}  // namespace

std::optional<Quantity> storage_used(const Cluster& cluster, const ResourceQuota& quota,
                                     const ResourceName& key) {
  const std::optional<StorageKey> parsed = storage_key_of(quota, key.text);
  return parsed ? std::optional(parsed->written(used_under(cluster, quota, *parsed))) : std::nullopt;
}

std::optional<QuotaExceeded> check_storage_quotas(const Cluster& cluster, const NamespaceName& name_space,
                                                  const std::vector<ClaimSpec>& added,
                                                  const ClaimSpec* replaced) {
  for (const Serial serial : cluster.records().list(Kind::kResourceQuota, name_space)) {
    const auto& quota = object_cast<ResourceQuota>(cluster.records().at(serial));
    QuotaExceeded exceeded{quota.metadata.name};
    for (const auto& [name, hard] : quota.spec.hard) {
      const std::optional<StorageKey> key = storage_key_of(quota, name.text);
      if (!key) continue;
      Amount more;
      for (const ClaimSpec& claim : added) more += key->charge_of(claim);
      if (replaced != nullptr) more -= key->charge_of(*replaced);
      const Amount used = used_under(cluster, quota, *key);
      if (more <= Amount() || used + more <= hard.amount()) continue;
      exceeded.excesses.push_back(
          {.key = name, .requested = key->written(more), .used = key->written(used), .limited = hard});
    }
    if (!exceeded.excesses.empty()) return exceeded;
  }
  return std::nullopt;
}

}  // namespace picket::sched
