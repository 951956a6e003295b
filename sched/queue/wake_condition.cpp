#include "sched/queue/wake_condition.h"

#include <algorithm>

#include "sched/queue/blocking_reservations.h"
#include "sched/queue/gang_quota.h"
#include "sched/queue/shared_limits.h"

namespace picket::sched {
namespace {

WakeCondition unshared_condition(const GangRequest& request) {
  return {WakeCondition::Kind::kMixed, {}, request.shape()};
}

Seconds longest_lifetime_in(const GangRequest& request) {
  Seconds longest{0};
  for (const PodSetRequest& pod_set : request.pod_sets)
    longest = std::max(longest, pod_set.requirements->lifetime.value_or(Seconds::max()));
  return longest;
}

WakeCondition condition_for_limit(const ResourceAccounts& accounts, const GangRequest& request,
                                  const SharedLimit& shared_limit, const ResourceAmount& asked) {
  // With scopes or a guarantee, whether a request fits depends on more than its amount.
  const bool is_scoped =
      shared_limit.level == LimitLevel::kQuota &&
      !accounts.name_space(request.name_space).quotas.at(shared_limit.quota).scopes.empty();
  if (is_scoped || !accounts.queue(request.queue).settings.guarantee.empty())
    return unshared_condition(request);
  WakeCondition::AmountUnderLimit awaited{shared_limit,
                                          asked.dimension,
                                          asked.amount,
                                          request.queue,
                                          request.rank.priority,
                                          request.below_minimum,
                                          longest_lifetime_in(request)};
  if (shared_limit.level == LimitLevel::kQuota)
    return {WakeCondition::Kind::kQuota, request.name_space, std::move(awaited)};
  return {WakeCondition::Kind::kQueue, {}, std::move(awaited)};
}

// Nothing if the request is within all its limits, so that the nodes must be what is full.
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
  // A shape omits labels, so a newer anti-affinity term may tell two requests of one shape apart.
  if (request.elastic || !request.matched_terms.empty() ||
      cluster.reservations.of(request.shape()) != nullptr)
    return unshared_condition(request);
  std::optional<WakeCondition> now = first_exceeded_limit(cluster, request, Horizon::kNow);
  if (now != first_exceeded_limit(cluster, request, Horizon::kSoon)) {
    // The limits would allow a backfill or a promise, but the nodes do not.
    return unshared_condition(request);
  }
  return now ? std::move(*now) : WakeCondition{WakeCondition::Kind::kNodes, {}, request.node_shape()};
}

std::int32_t pods_short(const Cluster& cluster, const GangRequest& request) {
  // Pod sets that differ can be arranged in other ways, so any freed node may help.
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
