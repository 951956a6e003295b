#include "sched/queue/queue_limits.h"

#include <algorithm>

namespace picket::sched {
namespace {

constexpr std::array kQueueLimits = {QueueLimit::kCapability, QueueLimit::kGuarantees};

}  // namespace

std::vector<ResourceAmount> left_of_capability(const ResourceAccounts& accounts, const QueueName& queue,
                                               const QueueUse& use) {
  const QueueAccount& account = accounts.queue(queue);
  std::vector<ResourceAmount> left = account.settings.capability;
  for (ResourceAmount& item : left) item.amount -= use(queue, account, item.dimension);
  return left;
}

std::vector<ResourceAmount> left_by_guarantees(const ResourceAccounts& accounts, const QueueName& queue,
                                               Horizon horizon, const QueueUse& use) {
  const QueueAccount& own = accounts.queue(queue);
  std::vector<ResourceAmount> left;
  for (const Dimension each : accounts.guaranteed()) {
    Amount used;
    Amount kept;
    for (const auto& [name, account] : accounts.queues()) {
      const Amount its_use = use(name, account, each);
      used += its_use;
      if (name == queue) continue;
      kept += std::max(amount_in(account.settings.guarantee, each).value_or(Amount()) - its_use, Amount());
    }
    if (kept.is_zero()) continue;
    // If guarantees exceed the cluster, each queue may still use its own guarantee.
    const Amount unused = amount_in(own.settings.guarantee, each).value_or(Amount()) - use(queue, own, each);
    left.push_back({each, std::max(accounts.in_service(each, horizon) - used - kept, unused)});
  }
  return left;
}

std::vector<ResourceAmount> left_in_queue(const ResourceAccounts& accounts, const QueueName& queue,
                                          QueueLimit limit, Horizon horizon,
                                          const QueueExclusions& excluded) {
  const auto left_at = [&](Horizon at) {
    const auto use = [&](const QueueName& name, const QueueAccount& account, Dimension each) {
      if (at == Horizon::kNow) return account.used[each];
      const auto exclusion = excluded.find(name);
      return account.used_soon(each) - (exclusion == excluded.end() ? Amount() : exclusion->second[each]);
    };
    return limit == QueueLimit::kCapability ? left_of_capability(accounts, queue, std::cref(use))
                                            : left_by_guarantees(accounts, queue, at, std::cref(use));
  };
  std::vector<ResourceAmount> left = left_at(Horizon::kSoon);
  if (horizon == Horizon::kSoon) return left;
  for (const ResourceAmount& now : left_at(Horizon::kNow)) {
    const auto soon = std::ranges::find(left, now.dimension, &ResourceAmount::dimension);
    if (soon == left.end()) {
      left.push_back(now);
    } else {
      soon->amount = std::min(soon->amount, now.amount);
    }
  }
  return left;
}

QueueExclusions own_promise(const GangRequest& request) { return {{request.queue, total_requests(request)}}; }

std::optional<OverQueue> check_queue_limits(const ResourceAccounts& accounts, const GangRequest& request,
                                            Horizon horizon, const QueueExclusions& excluded) {
  const QueueAccount& account = accounts.queue(request.queue);
  if (account.settings.capability.empty() && accounts.guaranteed().empty()) return std::nullopt;
  const ResourceVector requests = total_requests(request);
  for (const QueueLimit limit : kQueueLimits) {
    for (const auto& [each, left] : left_in_queue(accounts, request.queue, limit, horizon, excluded)) {
      // A capability that was lowered below its usage still admits pods that request none of that resource.
      if (requests[each].is_zero() || requests[each] <= left) continue;
      const ResourceName& name = accounts.dimensions.resource(each);
      OverQueue over{request.queue, limit, name, quantity_of(name, requests[each]), quantity_of(name, left)};
      over.capability = quantity_of(name, amount_in(account.settings.capability, each).value_or(Amount()));
      over.used = quantity_of(name, over.capability.amount() - left);
      return over;
    }
  }
  return std::nullopt;
}

std::int32_t allowed_by_queue(const ResourceAccounts& accounts, const GangRequest& request,
                              const PodSetRequest& pod_set) {
  std::int32_t count = pod_set.count;
  for (const QueueLimit limit : kQueueLimits) {
    for (const auto& [each, left] : left_in_queue(accounts, request.queue, limit, Horizon::kNow)) {
      if (const std::optional<Amount> amount = amount_in(pod_set.requirements->requests, each))
        count = left.holds(*amount, count);
    }
  }
  return count;
}

}  // namespace picket::sched
