#include "sched/queue/gang_decision.h"

#include <algorithm>

#include "sched/place/inter_pod_affinity.h"
#include "sched/place/trial.h"
#include "sched/queue/blocking_reservations.h"
#include "sched/queue/gang_quota.h"
#include "sched/queue/queue_limits.h"

namespace picket::sched {
namespace {

std::span<const NodeName> avoided_by(const Cluster& cluster, Serial gang) {
  const StartBackoff* start_backoff = start_backoff_in(cluster.records().at(gang));
  return start_backoff == nullptr ? std::span<const NodeName>() : start_backoff->nodes;
}

// Avoids the nodes where the gang failed to start. If the gang fits nowhere else, allows them again, the
// oldest failure first.
template <class Attempt>
std::optional<Decision> avoiding_failures(const Cluster& cluster, Serial gang, Attempt attempt) {
  for (auto avoided = avoided_by(cluster, gang);; avoided = avoided.first(avoided.size() - 1)) {
    std::optional<Decision> decision = attempt(Trial(cluster.accounts(), avoided));
    if (decision || avoided.empty()) return decision;
  }
}

bool is_allowed(const ResourceAccounts& accounts, const GangRequest& request, Horizon horizon,
                bool promised) {
  return !check_quota(accounts, request, horizon, promised) &&
         !check_queue_limits(accounts, request, horizon, promised ? own_promise(request) : QueueExclusions());
}

std::optional<Decision> plan_all(const Cluster& cluster, Serial gang, const GangRequest& request,
                                 Horizon horizon, const Promise* own) {
  if (!is_allowed(cluster.accounts(), request, horizon, own != nullptr)) return std::nullopt;
  if (own == nullptr && !is_within_free_room(cluster.accounts(), request, horizon)) return std::nullopt;
  const BlockingReservations blocking(cluster, request, horizon);
  if (own == nullptr && blocking.allow(request) == 0) return std::nullopt;
  return avoiding_failures(cluster, gang, [&](Trial trial) -> std::optional<Decision> {
    if (own != nullptr) trial.give_back(*own);
    blocking.withhold_from(trial);
    Result<Plan, Trial::Failure> plan = trial.place(request, horizon);
    if (!plan) return std::nullopt;
    return Decision{request, std::move(*plan), horizon};
  });
}

std::optional<Decision> plan_elastic_pods(const Cluster& cluster, Serial gang, const GangRequest& request) {
  return avoiding_failures(cluster, gang, [&](const Trial& start) -> std::optional<Decision> {
    for (PodSetRequest pod_set : request.pod_sets) {
      Decision decision{request, {PodsPerNode()}};
      decision.request.pod_sets = {pod_set};
      decision.request.pod_sets.front().count = 1;
      const BlockingReservations blocking(cluster, decision.request, Horizon::kNow);
      Trial trial = start;
      blocking.withhold_from(trial);
      pod_set.count =
          blocking.allow(decision.request, allowed_by_queue(cluster.accounts(), request, pod_set));
      pod_set.count = allowed_by_state(cluster, request, pod_set);
      const std::int32_t allowed = allowed_by_quota(cluster.accounts(), request, pod_set);
      pod_set.count =
          trial.place_anywhere(*pod_set.requirements, allowed, Horizon::kNow, decision.plan.front());
      if (pod_set.count == 0) continue;
      decision.request.pod_sets = {pod_set};
      return decision;
    }
    return std::nullopt;
  });
}

// A promise, split by whether its resources are idle yet.
struct PromiseSplit {
  Plan idle;
  Plan awaited;
  std::int32_t moved = 0;
};

PromiseSplit move_to_idle_room(Trial trial, const Promise& promise, const BlockingReservations& blocking) {
  const std::vector<PodSetRequest>& pod_sets = promise.request.pod_sets;
  PromiseSplit split{Plan(pod_sets.size()), Plan(pod_sets.size())};
  trial.give_back(promise);
  for (std::size_t i = 0; i < pod_sets.size(); ++i) {
    for (const auto& [node, count] : promise.plan[i]) {
      const std::int32_t idle =
          trial.place_on(node, *pod_sets[i].requirements, count, Horizon::kNow, split.idle[i]);
      trial.place_on(node, *pod_sets[i].requirements, count - idle, Horizon::kSoon, split.awaited[i]);
    }
  }
  blocking.withhold_from(trial);  // A promised gang may not move to reserved resources.
  for (std::size_t i = 0; i < pod_sets.size(); ++i) {
    for (auto& [node, count] : split.awaited[i]) {
      // A moved pod would count on both nodes.
      if (pod_sets[i].requirements->rules.limits_skew() || promise.request.has_required_affinity()) break;
      const std::int32_t moved =
          trial.place_anywhere(*pod_sets[i].requirements, count, Horizon::kNow, split.idle[i]);
      split.moved += moved;
      count -= moved;
      if (count > 0) break;
    }
    std::erase_if(split.awaited[i], [](const auto& place) { return place.second == 0; });
  }
  return split;
}

}  // namespace

std::optional<Decision> plan_gang(const Cluster& cluster, Serial gang, const GangRequest& request) {
  if (request.elastic) return plan_elastic_pods(cluster, gang, request);
  if (auto binding = plan_all(cluster, gang, request, Horizon::kNow, nullptr)) return binding;
  return plan_all(cluster, gang, request, Horizon::kSoon, nullptr);
}

bool promise_holds(const Cluster& cluster, Serial gang) {
  const Promise promise = promise_to(cluster.gang(gang));
  const Result<GangRequest, PendingReason> request = next_request_of(cluster, gang);
  const auto same = [](const PodSetRequest& a, const PodSetRequest& b) {
    return a.part == b.part && a.count == b.count;
  };
  if (!request || request->elastic || !std::ranges::equal(request->pod_sets, promise.request.pod_sets, same))
    return false;

  Trial trial(cluster.accounts());
  trial.give_back(promise);
  for (std::size_t i = 0; i < promise.plan.size(); ++i) {
    PodsPerNode per_node;
    for (const auto& [name, count] : promise.plan[i]) {
      if (trial.place_on(name, *request->pod_sets[i].requirements, count, Horizon::kSoon, per_node) < count)
        return false;
    }
  }
  if (promise.request.has_required_affinity() && !meets_affinity(trial, *request, promise.plan)) return false;
  return is_allowed(cluster.accounts(), promise.request, Horizon::kSoon, true);
}

std::optional<Decision> improve_promise(const Cluster& cluster, Serial gang) {
  Promise promise = promise_to(cluster.gang(gang));
  // A gang that was bound just before this one may have taken a claim.
  const auto has_claims = [](const PodSetRequest& pod_set) { return !pod_set.requirements->claims.empty(); };
  if (std::ranges::any_of(promise.request.pod_sets, has_claims)) {
    if (!promise_holds(cluster, gang)) return std::nullopt;
    promise.request.pod_sets = next_request_of(cluster, gang).value().pod_sets;
  }
  PromiseSplit split = move_to_idle_room(Trial(cluster.accounts(), avoided_by(cluster, gang)), promise,
                                         BlockingReservations(cluster, promise.request, Horizon::kSoon));
  const bool all_idle = std::ranges::all_of(split.awaited, &PodsPerNode::empty);
  if (all_idle && is_allowed(cluster.accounts(), promise.request, Horizon::kNow, true)) {
    return Decision{promise.request, std::move(split.idle)};
  }
  if (auto binding = plan_all(cluster, gang, promise.request, Horizon::kNow, &promise)) return binding;
  if (split.moved == 0) return std::nullopt;
  for (std::size_t i = 0; i < split.idle.size(); ++i) {
    for (const auto& [node, count] : split.awaited[i]) split.idle[i][node] += count;
  }
  return Decision{promise.request, std::move(split.idle), Horizon::kSoon};
}

}  // namespace picket::sched
