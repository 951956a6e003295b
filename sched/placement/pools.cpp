#include "sched/placement/pools.h"

#include <algorithm>

#include "sched/placement/fit.h"
#include "sched/placement/queue_limits.h"
#include "sched/placement/quota.h"

namespace picket::sched {
namespace {

const QuotaAccount& quota_behind(const Ledger& ledger, const Need& need, const Pool& pool) {
  return ledger.name_space(need.name_space).quotas.at(pool.quota);
}

std::vector<Share> left_of_quota(const QuotaAccount& quota, const auto& use) {
  std::vector<Share> left;
  left.reserve(quota.bounds.size());
  for (const Bound& bound : quota.bounds)
    left.push_back({bound.dimension, bound.hard.amount() - use(bound.dimension)});
  return left;
}

// Goes through pods by their ends until there is what is asked. Nothing if there never is.
std::optional<Wait> wait_through(const auto& ends, const Room& asked, const std::vector<Share>& left,
                                 const auto& give_back) {
  Room back;
  const auto is_met = [&](const Share& each) {
    return asked[each.dimension] <= std::max(each.amount + back[each.dimension], Amount());
  };
  Wait wait;
  for (auto end = ends.begin(); !std::ranges::all_of(left, is_met); ++end) {
    if (end == ends.end()) return std::nullopt;
    give_back(end->second, back);
    wait.over_at = end->first;
  }
  if (wait.over_at == kNoKnownEnd) return wait;
  for (const auto& [each, amount] : back.shares())
    wait.awaited.push_back({each, std::min(amount, asked[each])});
  return wait;
}

}  // namespace

std::vector<Pool> pools_of(const Ledger& ledger, const Need& need) {
  std::vector<Pool> pools;
  for (const auto& [name, quota] : ledger.name_space(need.name_space).quotas) {
    if (need.charges_quota) pools.push_back({Level::kQuota, name});
  }
  if (!ledger.queue(need.queue).terms.capability.empty()) pools.push_back({Level::kQueue});
  if (!ledger.guaranteed().empty()) pools.push_back({Level::kCluster});
  return pools;
}

Room asked_of(const Ledger& ledger, const Need& need, const Pool& pool) {
  return pool.level == Level::kQuota ? charge_to(quota_behind(ledger, need, pool), need.batches)
                                     : request_of(need);
}

std::vector<Share> left_in(const Ledger& ledger, const Need& need, const Pool& pool, Horizon horizon) {
  if (pool.level != Level::kQuota) {
    const QueueLimit limit = pool.level == Level::kQueue ? QueueLimit::kCapability : QueueLimit::kGuarantees;
    return left_in_queue(ledger, need.queue, limit, horizon);
  }
  const QuotaAccount& quota = quota_behind(ledger, need, pool);
  return left_of_quota(quota, [&](Dimension each) {
    return std::max(quota.used_soon(each), horizon == Horizon::kNow ? quota.used[each] : Amount());
  });
}

std::vector<Share> left_after(const Cluster& cluster, const Need& need, const Pool& pool, Tenure ending) {
  const Ledger& ledger = cluster.ledger();
  const auto in_queue = [&](const QueueName& name, const QueueAccount& /*account*/, Dimension each) {
    return cluster.departures().of(name).outlasting(ending, each, {});
  };
  if (pool.level == Level::kQueue) return left_of_capability(ledger, need.queue, in_queue);
  if (pool.level == Level::kCluster) return left_by_guarantees(ledger, need.queue, Horizon::kSoon, in_queue);
  const QuotaAccount& quota = quota_behind(ledger, need, pool);
  return left_of_quota(quota, [&](Dimension each) {
    return cluster.departures().of(need.name_space).outlasting(ending, each, quota.scopes);
  });
}

Wait wait_for_pool(const Cluster& cluster, const Need& need, const Pool& pool) {
  const Ledger& ledger = cluster.ledger();
  const Departures& departures = cluster.departures();
  const std::set<Departures::End>& ends = pool.level == Level::kQuota   ? departures.of(need.name_space).ends
                                          : pool.level == Level::kQueue ? departures.of(need.queue).ends
                                                                        : departures.ends();
  const auto give_back = [&](Serial pod, Room& back) {
    const Demand& demand = cluster.demand(pod);
    if (pool.level != Level::kQuota) {
      back.add(demand.request, 1);
    } else if (quota_behind(ledger, need, pool).covers(demand)) {
      back.add(demand.charge, 1);
      back.at(kPodRecords) = Amount();  // A pod's record outlasts it.
    }
  };
  return wait_through(ends, asked_of(ledger, need, pool), left_in(ledger, need, pool, Horizon::kSoon),
                      give_back)
      .value_or(Wait{kNoKnownEnd});
}

std::optional<Wait> wait_for_site(const Cluster& cluster, const NodeName& name,
                                  const Reservation::Site& site) {
  const NodeAccount& node = cluster.ledger().nodes().at(name);
  Room asked;
  for (const auto& [demand, count] : site.pods) {
    if (misfit_of(name, node, *demand)) return std::nullopt;
    asked.add(demand->request, count);
  }
  std::vector<Share> left = asked.shares();
  for (Share& share : left) share.amount = node.future_idle(share.dimension);
  std::optional<Wait> wait =
      wait_through(ends_on(cluster, node, Tenure::kEnds), asked, left,
                   [&](Serial pod, Room& back) { back.add(cluster.demand(pod).request, 1); });
  if (!wait) return std::nullopt;
  // Pods that hold one of its ports, or are to be kept apart from it, must end too.
  for (const auto& [at, pod] : ends_on(cluster, node, Tenure::kStuck)) {
    const Demand& other = cluster.demand(pod);
    if (std::ranges::none_of(site.pods, [&](const auto& own) { return clash(*own.first, other); })) continue;
    if (tenure_of(cluster.records().pod(pod)) != Tenure::kEnds) return std::nullopt;
    wait->over_at = std::max(wait->over_at, at);
  }
  return wait;
}

std::vector<Departures::End> ends_on(const Cluster& cluster, const NodeAccount& node, Tenure ending) {
  std::vector<Departures::End> ends;
  for (const std::set<Serial>* pods : {&node.holders, &node.promised}) {
    for (const Serial serial : *pods) {
      const Pod& pod = cluster.records().pod(serial);
      if (pod.status.task != TaskStatus::kReleasing && tenure_of(pod) <= ending)
        ends.emplace_back(cluster.departures().end_of(serial), serial);
    }
  }
  std::ranges::sort(ends);
  return ends;
}

}  // namespace picket::sched
