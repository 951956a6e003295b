#include "sched/queue/wake_condition.h"

#include <algorithm>

#include "sched/queue/blocking_reservations.h"
#include "sched/queue/shared_limits.h"
#include "sched/quota/quota_check.h"

namespace picket::sched {
namespace {

WakeCondition unshared_condition(const GangRequest& request) {
  return {WakeCondition::Kind::kMixed, {}, request.shape()};
}

// All of a need, beside its queue's guarantee, that decides which reservations bind it.
std::string reservation_key(const GangRequest& request) {
  Seconds longest{0};
  for (const PodSetRequest& pod_set : request.pod_sets)
    longest = std::max(longest, pod_set.requirements->lifetime.value_or(Seconds::max()));
  return fmt::format("{} {} {:d} {}", request.queue, request.rank.priority, request.below_minimum,
                     longest.count());
}

WakeCondition condition_for_limit(const ResourceAccounts& accounts, const GangRequest& request,
                                  const SharedLimit& shared_limit, const ResourceAmount& asked) {
  // What such a pool counts or withholds depends on more than the amount.
  const bool is_scoped =
      shared_limit.level == LimitLevel::kQuota &&
      !accounts.name_space(request.name_space).quotas.at(shared_limit.quota).scopes.empty();
  if (is_scoped || !accounts.queue(request.queue).settings.guarantee.empty())
    return unshared_condition(request);
  std::string detail = fmt::format("{} {} {}={} {}", static_cast<int>(shared_limit.level), shared_limit.quota,
                                   asked.dimension, asked.amount.digits(), reservation_key(request));
  if (shared_limit.level == LimitLevel::kQuota)
    return {WakeCondition::Kind::kQuota, request.name_space, std::move(detail)};
  return {WakeCondition::Kind::kQueue, {}, std::move(detail)};
}

// Nothing if its pools have room for it, so that it must be the nodes that have none.
std::optional<WakeCondition> first_exceeded_limit(const Cluster& cluster, const GangRequest& request,
                                                  Horizon horizon) {
  const ResourceAccounts& accounts = cluster.accounts();
  const BlockingReservations blocking(cluster, request, horizon);
  for (const SharedLimit& shared_limit : shared_limits_of(accounts, request)) {
    const ResourceVector asked = asked_of(accounts, request, shared_limit);
    const ResourceVector withheld = blocking.withheld_in(request, shared_limit);
    for (const auto& [each, left] : left_in(accounts, request, shared_limit, horizon)) {
      if (!asked[each].is_zero() && asked[each] > left - withheld[each])
        return condition_for_limit(accounts, request, shared_limit, {each, asked[each]});
    }
  }
  if (check_quota(accounts, request, horizon, false)) return unshared_condition(request);
  return std::nullopt;
}

}  // namespace

WakeCondition wake_condition_of(const Cluster& cluster, const GangRequest& request) {
  // Labels are no part of a shape, so an anti-affinity that has come since may set two needs apart.
  if (request.elastic || !request.matched_terms.empty() ||
      cluster.reservations.of(request.shape()) != nullptr)
    return unshared_condition(request);
  std::optional<WakeCondition> now = first_exceeded_limit(cluster, request, Horizon::kNow);
  if (now != first_exceeded_limit(cluster, request, Horizon::kSoon)) {
    // It could backfill under its limits, or wait for them, but has no nodes for that.
    return unshared_condition(request);
  }
  return now ? std::move(*now) : WakeCondition{WakeCondition::Kind::kNodes, {}, request.node_shape()};
}

std::int32_t pods_short(const Cluster& cluster, const GangRequest& request) {
  // Pods that differ can be arranged in other ways.
  if (request.pod_sets.size() > 1 || request.size() == 1) return 1;
  std::int32_t fitted = 0;
  for (const Horizon horizon : {Horizon::kNow, Horizon::kSoon}) {
    Trial trial(cluster.accounts());
    BlockingReservations(cluster, request, horizon).withhold_from(trial);
    const Result<Plan, Trial::Failure> plan = trial.place(request, horizon);
    fitted = std::max(fitted, plan ? request.size() - 1 : plan.error().fitted);
  }
  return request.size() - fitted;
}

std::vector<const Reservation*> nodes_reserved_against(const Cluster& cluster, const GangRequest& request) {
  std::vector<const Reservation*> binding;
  for (const Horizon horizon : {Horizon::kNow, Horizon::kSoon}) {
    const BlockingReservations blocking(cluster, request, horizon);
    std::ranges::copy_if(blocking.all(), std::back_inserter(binding),
                         [](const Reservation* each) { return !each->node_claims.empty(); });
    binding.push_back(nullptr);
  }
  return binding;
}

}  // namespace picket::sched
