#include "sched/quota/usage.h"

namespace picket::sched {

void Account::add(const ResourceAmount& item, ChargeState state, std::int32_t count) {
  if (state.used) used.add(item, count);
  if (state.releasing) releasing.add(item, count);
  if (state.pipelined) pipelined.add(item, count);
}

void QuotaUsage::charge(const QuotaCharge& pod, const Charges& charges, std::int32_t count) {
  for (const ResourceAmount& item : pod.amounts) {
    const ChargeState state = item.dimension == kPodRecords ? charges.pod_count : charges.quota;
    add(item, state, count);
    const auto notation = pod.notations.find(item.dimension);
    if (state.used && notation != pod.notations.end()) used_in[notation->second].add(item, count);
  }
}

void QuotaUsage::add_usage(const QuotaUsage& other) {
  used.add(other.used.nonzero(), 1);
  releasing.add(other.releasing.nonzero(), 1);
  pipelined.add(other.pipelined.nonzero(), 1);
  for (const auto& [notation, part] : other.used_in) used_in[notation].add(part.nonzero(), 1);
}

Quantity QuotaUsage::written(Dimension dimension, const ResourceName& resource) const {
  const Amount amount = used[dimension];
  for (const auto& [notation, part] : used_in) {
    if (part[dimension].is_zero()) continue;
    return part[dimension] == amount ? Quantity(amount, notation) : quantity_of(resource, amount);
  }
  return Quantity(amount);
}

void NamespaceAccount::set_quota(const ResourceQuota& quota, Dimensions& dimensions) {
  QuotaAccount account;
  account.scopes = scopes_of(quota.spec);
  for (const auto& [name, hard] : quota.spec.hard) {
    const Result<QuotaKey> key = parse_quota_key(name);
    if (!key || key->measure == QuotaKey::Measure::kObjects) continue;
    account.bounds.push_back({name, dimensions.of(*key), hard});
  }
  for (const auto& [traits, usage] : by_traits) {
    if (within(account.scopes, traits)) account.add_usage(usage);
  }
  quotas[quota.metadata.name] = std::move(account);
}

void NamespaceAccount::charge(const QuotaCharge& pod, const Charges& charges, std::int32_t count) {
  by_traits[pod.traits].charge(pod, charges, count);
  for (auto& [name, quota] : quotas) {
    if (quota.covers(pod)) quota.charge(pod, charges, count);
  }
}

}  // namespace picket::sched
