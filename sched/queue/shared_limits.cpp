#include "sched/queue/shared_limits.h"

#include <algorithm>

#include "sched/place/filters.h"
#include "sched/queue/gang_quota.h"
#include "sched/queue/queue_limits.h"

namespace picket::sched {
namespace {

const QuotaAccount& quota_behind(const ResourceAccounts& accounts, const GangRequest& request,
                                 const SharedLimit& shared_limit) {
  return accounts.name_space(request.name_space).quotas.at(shared_limit.quota);
}

std::vector<ResourceAmount> left_of_quota(const QuotaAccount& quota, const auto& use) {
  std::vector<ResourceAmount> left;
  left.reserve(quota.bounds.size());
  for (const QuotaLimit& bound : quota.bounds)
    left.push_back({bound.dimension, bound.hard.amount() - use(bound.dimension)});
  return left;
}

// Releases pods in order of their ends until `asked` is available. Nothing if it never is.
std::optional<Availability> availability_after(const auto& ends, const ResourceVector& asked,
                                               const std::vector<ResourceAmount>& left,
                                               const auto& give_back) {
  ResourceVector back;
  const auto is_met = [&](const ResourceAmount& each) {
    return asked[each.dimension] <= std::max(each.amount + back[each.dimension], Amount());
  };
  Availability availability;
  for (auto end = ends.begin(); !std::ranges::all_of(left, is_met); ++end) {
    if (end == ends.end()) return std::nullopt;
    give_back(end->second, back);
    availability.available_at = end->first;
  }
  if (availability.available_at == kNoKnownEnd) return availability;
  for (const auto& [each, amount] : back.nonzero())
    availability.awaited.push_back({each, std::min(amount, asked[each])});
  return availability;
}

}  // namespace

std::vector<SharedLimit> shared_limits_of(const ResourceAccounts& accounts, const GangRequest& request) {
  std::vector<SharedLimit> shared_limits;
  for (const auto& [name, quota] : accounts.name_space(request.name_space).quotas) {
    if (request.charges_quota) shared_limits.push_back({LimitLevel::kQuota, name});
  }
  if (!accounts.queue(request.queue).settings.capability.empty())
    shared_limits.push_back({LimitLevel::kQueue});
  if (!accounts.guaranteed().empty()) shared_limits.push_back({LimitLevel::kCluster});
  return shared_limits;
}

ResourceVector asked_of(const ResourceAccounts& accounts, const GangRequest& request,
                        const SharedLimit& shared_limit) {
  return shared_limit.level == LimitLevel::kQuota
             ? charge_to(quota_behind(accounts, request, shared_limit), request.pod_sets)
             : total_requests(request);
}

std::vector<ResourceAmount> left_in(const ResourceAccounts& accounts, const GangRequest& request,
                                    const SharedLimit& shared_limit, Horizon horizon) {
  if (shared_limit.level != LimitLevel::kQuota) {
    const QueueLimit limit =
        shared_limit.level == LimitLevel::kQueue ? QueueLimit::kCapability : QueueLimit::kGuarantees;
    return left_in_queue(accounts, request.queue, limit, horizon);
  }
  const QuotaAccount& quota = quota_behind(accounts, request, shared_limit);
  return left_of_quota(quota, [&](Dimension each) {
    return std::max(quota.used_soon(each), horizon == Horizon::kNow ? quota.used[each] : Amount());
  });
}

std::vector<ResourceAmount> left_after(const Cluster& cluster, const GangRequest& request,
                                       const SharedLimit& shared_limit, ExpectedLifetime ending) {
  const ResourceAccounts& accounts = cluster.accounts();
  const auto in_queue = [&](const QueueName& name, const QueueAccount& /*account*/, Dimension each) {
    return cluster.expected_ends().of(name).held_longer_than(ending, each, {});
  };
  if (shared_limit.level == LimitLevel::kQueue) return left_of_capability(accounts, request.queue, in_queue);
  if (shared_limit.level == LimitLevel::kCluster)
    return left_by_guarantees(accounts, request.queue, Horizon::kSoon, in_queue);
  const QuotaAccount& quota = quota_behind(accounts, request, shared_limit);
  return left_of_quota(quota, [&](Dimension each) {
    return cluster.expected_ends().of(request.name_space).held_longer_than(ending, each, quota.scopes);
  });
}

Availability availability_under(const Cluster& cluster, const GangRequest& request,
                                const SharedLimit& shared_limit) {
  const ResourceAccounts& accounts = cluster.accounts();
  const ExpectedEnds& expected_ends = cluster.expected_ends();
  const std::set<ExpectedEnds::End>& ends =
      shared_limit.level == LimitLevel::kQuota   ? expected_ends.of(request.name_space).ends
      : shared_limit.level == LimitLevel::kQueue ? expected_ends.of(request.queue).ends
                                                 : expected_ends.ends();
  const auto give_back = [&](Serial pod, ResourceVector& back) {
    const PodRequirements& requirements = cluster.requirements(pod);
    if (shared_limit.level != LimitLevel::kQuota) {
      back.add(requirements.requests, 1);
    } else if (quota_behind(accounts, request, shared_limit).covers(requirements.charge)) {
      back.add(requirements.charge.amounts, 1);
      back.at(kPodRecords) = Amount();  // A finished pod still counts in count/pods.
    }
  };
  return availability_after(ends, asked_of(accounts, request, shared_limit),
                            left_in(accounts, request, shared_limit, Horizon::kSoon), give_back)
      .value_or(Availability{kNoKnownEnd});
}

std::optional<Availability> availability_on(const Cluster& cluster, const NodeName& name,
                                            const Reservation::NodeClaim& node_claim) {
  const NodeAccount& node = cluster.accounts().nodes().at(name);
  ResourceVector asked;
  for (const auto& [requirements, count] : node_claim.pods) {
    if (failed_filter(name, node, *requirements)) return std::nullopt;
    asked.add(requirements->requests, count);
  }
  std::vector<ResourceAmount> left = asked.nonzero();
  for (ResourceAmount& item : left) item.amount = node.future_idle(item.dimension);
  std::optional<Availability> availability = availability_after(
      ends_on(cluster, node, ExpectedLifetime::kEnds), asked, left,
      [&](Serial pod, ResourceVector& back) { back.add(cluster.requirements(pod).requests, 1); });
  if (!availability) return std::nullopt;
  // Pods that conflict by a host port or anti-affinity must end too.
  for (const auto& [at, pod] : ends_on(cluster, node, ExpectedLifetime::kStuck)) {
    const PodRequirements& other = cluster.requirements(pod);
    if (std::ranges::none_of(node_claim.pods, [&](const auto& own) { return conflicts(*own.first, other); }))
      continue;
    if (expected_lifetime_of(cluster.records().pod(pod)) != ExpectedLifetime::kEnds) return std::nullopt;
    availability->available_at = std::max(availability->available_at, at);
  }
  return availability;
}

std::vector<ExpectedEnds::End> ends_on(const Cluster& cluster, const NodeAccount& node,
                                       ExpectedLifetime ending) {
  std::vector<ExpectedEnds::End> ends;
  for (const std::set<Serial>* pods : {&node.holders, &node.promised}) {
    for (const Serial serial : *pods) {
      const Pod& pod = cluster.records().pod(serial);
      if (pod.status.task != TaskStatus::kReleasing && expected_lifetime_of(pod) <= ending)
        ends.emplace_back(cluster.expected_ends().end_of(serial), serial);
    }
  }
  std::ranges::sort(ends);
  return ends;
}

}  // namespace picket::sched
