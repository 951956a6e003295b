#include "sched/kinds/deployment/displacement.h"

#include "sched/kinds/apps/pod_control.h"
#include "sched/kinds/deployment/scaling.h"
#include "sched/lifecycle/binding.h"
#include "sched/model/pod/exit_reasons.h"
#include "sched/place/trial.h"
#include "sched/queue/gang_quota.h"
#include "sched/queue/queue_limits.h"
#include "sched/quota/quota_check.h"

namespace picket::sched {
namespace {

bool is_within_quotas_without(const ResourceAccounts& accounts, const GangRequest& request,
                              const QuotaCharge& leaving) {
  const NamespaceAccount& account = accounts.name_space(request.name_space);
  if (check_specified(account, request.pod_sets.front().requirements->charge)) return false;
  for (const auto& [name, quota] : account.quotas) {
    const ResourceVector charge = charge_to(quota, request.pod_sets);
    ResourceVector freed;
    if (quota.covers(leaving)) freed.add(leaving.amounts, 1);
    for (const auto& [key, dimension, hard] : quota.bounds) {
      if (!charge[dimension].is_zero() &&
          quota.used_soon(dimension) - freed[dimension] + charge[dimension] > hard.amount())
        return false;
    }
  }
  return true;
}

// Where the request would go once `old` is gone.
std::optional<Plan> plan_in_place_of(const Cluster& cluster, const GangRequest& request, const Pod& old) {
  const ResourceAccounts& accounts = cluster.accounts();
  const PodRequirements& leaving = cluster.requirements(old.metadata.created_in);
  QueueExclusions freed;
  freed[old.status.queue].add(leaving.requests, 1);
  if (!is_within_quotas_without(accounts, request, leaving.charge) ||
      check_queue_limits(accounts, request, Horizon::kSoon, freed))
    return std::nullopt;
  Trial trial(accounts);
  trial.vacate(old.spec.node, leaving);
  Result<Plan, Trial::Failure> plan = trial.place(request, Horizon::kSoon);
  return plan ? std::optional(std::move(*plan)) : std::nullopt;
}

// Also where a reservation or a step's budget is all that has kept the pod waiting so far.
bool fits_beside_old_pods(const ResourceAccounts& accounts, const GangRequest& request) {
  return !check_quota(accounts, request, Horizon::kSoon, false) &&
         !check_queue_limits(accounts, request, Horizon::kSoon) &&
         Trial(accounts).place(request, Horizon::kSoon);
}

}  // namespace

bool may_displace(const DeploymentSpec& spec) {
  return spec.strategy.rolling && !is_zero(*spec.strategy.rolling->max_unavailable) &&
         bounds_of(spec.strategy, *spec.replicas).unavailable == 0;
}

Serial displace_old_pod(Cluster& cluster, OwnedSets& sets, const DeploymentSpec& spec, Revision scheduled) {
  const AppPods& new_pods = *sets.newest->pods;
  if (new_pods.unplaced.empty() || new_pods.unplaced != new_pods.unavailable) return {};
  if (*new_pods.unplaced.begin() > scheduled || sets.sum(&OwnedSet::available) < *spec.replicas) return {};
  const Serial gang = cluster.gang_of(*new_pods.unplaced.begin());
  if (cluster.gang(gang).promised > 0 || !failure_in(cluster, *sets.newest).empty()) return {};
  Result<GangRequest, PendingReason> request = next_request_of(cluster, gang);
  if (!request || request->size() != 1 || request->elastic ||
      fits_beside_old_pods(cluster.accounts(), *request))
    return {};
  for (OwnedSet& set : sets.old) {
    for (const auto& [serial, pod] : set.pods->all) {
      if (!pod.available || set.pods->active() != set.size()) continue;
      std::optional<Plan> plan = plan_in_place_of(cluster, *request, cluster.records().pod(serial));
      if (!plan) continue;
      set.resize(set.size() - 1);
      retire_app_pod(cluster, serial);
      apply_decision(cluster, gang, {std::move(*request), std::move(*plan), Horizon::kSoon});
      return set.serial();
    }
  }
  return {};
}

std::string failure_in(const Cluster& cluster, const OwnedSet& newest) {
  if (newest.set.status.failures > 0) return newest.set.status.rerun_cause;
  for (const Serial serial : newest.pods->unavailable) {
    const Pod& pod = cluster.records().pod(serial);
    const std::optional<StartBackoff>& start = pod.status.start_backoff;
    if (start && start->count > 0)
      return fmt::format("pod {} could not start {}", pod.metadata.name, start->message);
    // A first crash is forgiven, as of a program that started before its database.
    if (const std::string crash = cause_of_backoff(pod.status); !crash.empty() && restarts_of(pod) > 0)
      return fmt::format("pod {} crashed: {}", pod.metadata.name, crash);
  }
  return {};
}

}  // namespace picket::sched
