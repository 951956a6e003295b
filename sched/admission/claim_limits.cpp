#include "sched/admission/claim_limits.h"

#include "sched/admission/limit_ranges.h"
#include "sched/state/storage_quota.h"

namespace picket::sched {

void assign_default_class(ClaimSpec& claim) {
  if (!claim.storage_class && claim.volume.empty())
    claim.storage_class = StorageClassName(kDefaultStorageClass);
}

Verdict<> check_claim_limits(const Cluster& cluster, const NamespaceName& name_space,
                             const std::vector<ClaimSpec>& claims, const ClaimSpec* replaced) {
  for (const ClaimSpec& claim : claims) PICKET_TRY(check_limit_ranges(cluster.records(), name_space, claim));
  const std::optional<QuotaExceeded> exceeded = check_storage_quotas(cluster, name_space, claims, replaced);
  if (!exceeded) return {};
  return refuse(Reason::kForbidden, message_of(*exceeded));
}

}  // namespace picket::sched
