#include "sched/kinds/deployment/displacement.h"

#include "sched/kinds/apps/pod_control.h"
#include "sched/kinds/deployment/scaling.h"
#include "sched/lifecycle/binding.h"
#include "sched/model/pod/exit_reasons.h"
#include "sched/place/claims.h"
#include "sched/place/filters.h"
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

bool needs_less(const PodRequirements& pod, const PodRequirements& than) {
  ResourceVector requests;
  requests.add(pod.requests, 1);
  return std::ranges::any_of(
      than.requests, [&](const ResourceAmount& each) { return requests[each.dimension] < each.amount; });
}

// The displacement of old pods by one new pod, which waits.
class Displacement {
 public:
  Displacement(Cluster& cluster, OwnedSets& sets, const DeploymentSpec& spec, Serial waiting)
      : cluster_(cluster), sets_(sets), spec_(spec), waiting_(waiting), gang_(cluster.gang_of(waiting)) {}

  Serial run() && {
    if (cluster_.gang(gang_).promised > 0) return {};
    Result<GangRequest, PendingReason> request = next_request_of(cluster_, gang_);
    if (!request) {
      const auto* claim = std::get_if<ClaimUnavailable>(&request.error());
      return claim != nullptr && is_held_by_running_pods(*claim) ? take_claims() : Serial();
    }
    if (request->size() != 1 || request->elastic || fits_beside_old_pods(cluster_.accounts(), *request))
      return {};
    return take_room(std::move(*request));
  }

 private:
  // A bound of zero that the author stated is kept. One that comes of rounding is not.
  [[nodiscard]] bool may_lose_replicas() const { return !is_zero(*spec_.strategy.rolling->max_unavailable); }

  [[nodiscard]] bool can_be_displaced(const AppPod& pod) const {
    return pod.active && pod.placed && cluster_.accounts().nodes().at(pod.node).ready;
  }

  Serial take_room(GangRequest request) {
    constexpr int kTriesMax = 16;
    const std::int32_t ailing = sets_.sum([](const OwnedSet& each) {
      return static_cast<std::int32_t>(each.pods->unavailable.size() - each.pods->unplaced.size());
    });
    const bool may_lose_one = may_lose_replicas() &&
                              bounds_of(spec_.strategy, *spec_.replicas).unavailable == 0 && ailing == 0 &&
                              sets_.sum(&OwnedSet::available) >= std::min(*spec_.replicas, 2);
    const bool is_short = sets_.sum(&OwnedSet::available) < *spec_.replicas;
    int tries = 0;
    for (OwnedSet& set : sets_.old) {
      if (set.pods->active() != set.size() || (!may_lose_one && set.pods->unavailable.empty())) continue;
      for (const auto& [serial, pod] : set.pods->all) {
        if (!can_be_displaced(pod) || (pod.available && !may_lose_one) || ++tries > kTriesMax) continue;
        // While replicas lack room, only a version that needs less is worth the loss of another.
        if (pod.available && is_short &&
            !needs_less(*request.pod_sets.front().requirements, cluster_.requirements(serial)))
          continue;
        std::optional<Plan> plan = plan_in_place_of(cluster_, request, cluster_.records().pod(serial));
        if (!plan) continue;
        const Serial to_restore = pod.available ? set.serial() : Serial();
        set.resize(set.size() - 1);
        retire_app_pod(cluster_, Serial(serial));
        apply_decision(cluster_, gang_, {std::move(request), std::move(*plan), Horizon::kSoon});
        return to_restore;
      }
    }
    return {};
  }

  // Whether the waiting pod could run in the place of this one, were it not for their claim.
  [[nodiscard]] bool fits_but_for_claim(const Pod& holder) const {
    const Gang& gang = cluster_.gang(gang_);
    const auto& [key, part] = *gang.parts.begin();
    const GangRequest request{.name_space = gang.name_space,
                              .charges_quota = gang.charges_quota(),
                              .pod_sets = {{key, part.role, part.requirements, 1}},
                              .queue = gang.queue,
                              .rank = gang.rank};
    const NodeName& node = holder.spec.node;
    const bool is_local =
        std::ranges::any_of(holder.status.volumes, [](const BoundVolume& each) { return !each.nfs; });
    return plan_in_place_of(cluster_, request, holder) &&
           !(is_local && failed_filter(node, cluster_.accounts().nodes().at(node), *part.requirements));
  }

  // Two revisions never share a ReadWriteOnce claim, so every old pod that has one must go.
  Serial take_claims() {
    const Records& records = cluster_.records();
    const Pod waiting = records.pod(waiting_);
    Serial to_restore;
    bool stopped_any = false;
    for (OwnedSet& set : sets_.old) {
      const auto holder = std::ranges::find_if(
          set.pods->all, [&](const auto& each) { return can_be_displaced(each.second); });
      if (holder == set.pods->all.end() || (set.available() > 0 && !may_lose_replicas()) ||
          !share_exclusive_claim(records, waiting.metadata.name_space, waiting.spec, set.set.spec.pod.spec) ||
          !fits_but_for_claim(records.pod(holder->first)))
        continue;
      if (set.available() > 0) to_restore = set.serial();
      set.resize(0);
      for (const auto& [serial, pod] : std::map(set.pods->all)) {
        if (pod.active) retire_app_pod(cluster_, serial);
      }
      stopped_any = true;
    }
    // At once, or a gang that has waited longer would get the room.
    if (const Result<GangRequest, PendingReason> request = next_request_of(cluster_, gang_);
        request && stopped_any) {
      if (std::optional<Decision> decision = plan_gang(cluster_, gang_, *request))
        apply_decision(cluster_, gang_, std::move(*decision));
    }
    return to_restore;
  }

  Cluster& cluster_;
  OwnedSets& sets_;
  const DeploymentSpec& spec_;
  Serial waiting_;
  Serial gang_;
};

}  // namespace

Serial displace_old_pods(Cluster& cluster, OwnedSets& sets, const DeploymentSpec& spec, Revision scheduled) {
  const AppPods& new_pods = *sets.newest->pods;
  // No new pod may be starting, or have failed: each must prove the version before the next costs an old pod.
  if (new_pods.unplaced.empty() || new_pods.unplaced.size() != new_pods.unavailable.size()) return {};
  const Serial waiting = *new_pods.unplaced.begin();
  if (waiting > scheduled || !failure_in(cluster, *sets.newest).empty()) return {};
  return Displacement(cluster, sets, spec, waiting).run();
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
