#include "sched/queue/gang_quota.h"

namespace picket::sched {

ResourceVector charge_to(const QuotaAccount& quota, const std::vector<PodSetRequest>& pod_sets) {
  ResourceVector sum;
  for (const PodSetRequest& pod_set : pod_sets) {
    const QuotaCharge& charge = pod_set.requirements->charge;
    if (!pod_set.part.charged && quota.covers(charge)) sum.add(charge.amounts, pod_set.count);
  }
  return sum;
}

std::optional<PendingReason> check_quota(const ResourceAccounts& accounts, const GangRequest& request,
                                         Horizon horizon, bool promised) {
  if (!request.charges_quota) return std::nullopt;
  const NamespaceAccount& account = accounts.name_space(request.name_space);
  if (account.quotas.empty()) return std::nullopt;
  for (const PodSetRequest& pod_set : request.pod_sets) {
    if (pod_set.part.charged) continue;
    if (auto unspecified = check_specified(account, pod_set.requirements->charge))
      return std::move(*unspecified);
  }
  for (const auto& [name, quota] : account.quotas) {
    const ResourceVector charge = charge_to(quota, request.pod_sets);
    if (auto exceeded = check_hard_limits(accounts.dimensions, name, quota, charge, horizon, promised))
      return OverQuota{std::move(*exceeded)};
  }
  return std::nullopt;
}

std::int32_t allowed_by_quota(const ResourceAccounts& accounts, const GangRequest& request,
                              const PodSetRequest& pod_set) {
  if (!request.charges_quota || pod_set.part.charged) return pod_set.count;
  return pods_allowed(accounts.name_space(request.name_space), pod_set.requirements->charge, pod_set.count);
}

// A bare pod counts in full from its creation.
std::int32_t allowed_by_state(const Cluster& cluster, const GangRequest& request,
                              const PodSetRequest& pod_set) {
  if (pod_set.part.charged) return pod_set.count;
  const PodRequirements& pod = *pod_set.requirements;
  const ByteCount room =
      cluster.state_size.room(StateSize::Bound::kWithHeadroom, request.name_space, pod.of_tenant);
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>(room.value / pod.pod_size.value, 0, pod_set.count));
}

std::optional<PendingReason> check_state_room(const Cluster& cluster, const GangRequest& request) {
  ByteCount needed;
  bool of_tenant = false;
  for (const PodSetRequest& pod_set : request.pod_sets) {
    if (request.elastic && allowed_by_state(cluster, request, pod_set) > 0) return std::nullopt;
    if (!pod_set.part.charged)
      needed += pod_set.requirements->pod_size * (request.elastic ? 1 : pod_set.count);
    of_tenant = of_tenant || pod_set.requirements->of_tenant;
  }
  const StateSize& state = cluster.state_size;
  if (!needed || needed <= state.room(StateSize::Bound::kWithHeadroom, request.name_space, of_tenant))
    return std::nullopt;
  return StateFull{needed, state.describe_shortage(request.name_space, of_tenant)};
}

}  // namespace picket::sched
