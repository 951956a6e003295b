#include "sched/placement/hurdle.h"

#include <algorithm>

#include "sched/placement/holds.h"
#include "sched/placement/pools.h"
#include "sched/placement/quota.h"

namespace picket::sched {
namespace {

Hurdle its_own(const Need& need) { return {Hurdle::Kind::kMixed, {}, need.shape()}; }

// All of a need, beside its queue's guarantee, that decides which reservations bind it.
std::string standing_of(const Need& need) {
  Seconds longest{0};
  for (const Batch& batch : need.batches)
    longest = std::max(longest, batch.demand->lifetime.value_or(Seconds::max()));
  return fmt::format("{} {} {:d} {}", need.queue, need.rank.priority, need.broken, longest.count());
}

Hurdle hurdle_in(const Ledger& ledger, const Need& need, const Pool& pool, const Share& asked) {
  // What such a pool counts or withholds depends on more than the amount.
  const bool is_scoped =
      pool.level == Level::kQuota && !ledger.name_space(need.name_space).quotas.at(pool.quota).scopes.empty();
  if (is_scoped || !ledger.queue(need.queue).terms.guarantee.empty()) return its_own(need);
  std::string detail = fmt::format("{} {} {}={} {}", static_cast<int>(pool.level), pool.quota,
                                   asked.dimension, asked.amount.digits(), standing_of(need));
  if (pool.level == Level::kQuota) return {Hurdle::Kind::kQuota, need.name_space, std::move(detail)};
  return {Hurdle::Kind::kQueue, {}, std::move(detail)};
}

// Nothing if its pools have room for it, so that it must be the nodes that have none.
std::optional<Hurdle> pool_in_the_way(const Cluster& cluster, const Need& need, Horizon horizon) {
  const Ledger& ledger = cluster.ledger();
  const Holds holds(cluster, need, horizon);
  for (const Pool& pool : pools_of(ledger, need)) {
    const Room asked = asked_of(ledger, need, pool);
    const Room withheld = holds.withheld_in(need, pool);
    for (const auto& [each, left] : left_in(ledger, need, pool, horizon)) {
      if (!asked[each].is_zero() && asked[each] > left - withheld[each])
        return hurdle_in(ledger, need, pool, {each, asked[each]});
    }
  }
  if (check_quota(ledger, need, horizon, false)) return its_own(need);
  return std::nullopt;
}

}  // namespace

Hurdle hurdle_of(const Cluster& cluster, const Need& need) {
  // Labels are no part of a shape, so an anti-affinity that has come since may set two needs apart.
  if (need.spare || !need.relations.empty() || cluster.reservations.of(need.shape()) != nullptr)
    return its_own(need);
  std::optional<Hurdle> now = pool_in_the_way(cluster, need, Horizon::kNow);
  if (now != pool_in_the_way(cluster, need, Horizon::kSoon)) {
    // It could backfill under its limits, or wait for them, but has no nodes for that.
    return its_own(need);
  }
  return now ? std::move(*now) : Hurdle{Hurdle::Kind::kNodes, {}, need.form()};
}

std::int32_t pods_short(const Cluster& cluster, const Need& need) {
  // Pods that differ can be arranged in other ways.
  if (need.batches.size() > 1 || need.size() == 1) return 1;
  std::int32_t fitted = 0;
  for (const Horizon horizon : {Horizon::kNow, Horizon::kSoon}) {
    Trial trial(cluster.ledger());
    Holds(cluster, need, horizon).withhold_from(trial);
    const Result<Plan, Trial::Unseated> plan = trial.seat(need, horizon);
    fitted = std::max(fitted, plan ? need.size() - 1 : plan.error().fitted);
  }
  return need.size() - fitted;
}

std::vector<const Reservation*> nodes_reserved_against(const Cluster& cluster, const Need& need) {
  std::vector<const Reservation*> binding;
  for (const Horizon horizon : {Horizon::kNow, Horizon::kSoon}) {
    const Holds holds(cluster, need, horizon);
    std::ranges::copy_if(holds.all(), std::back_inserter(binding),
                         [](const Reservation* each) { return !each->sites.empty(); });
    binding.push_back(nullptr);
  }
  return binding;
}

}  // namespace picket::sched
