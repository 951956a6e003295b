#include "sched/placement/queue_limits.h"

#include <algorithm>

namespace picket::sched {
namespace {

constexpr std::array kQueueLimits = {QueueLimit::kCapability, QueueLimit::kGuarantees};

}  // namespace

std::vector<Share> left_of_capability(const Ledger& ledger, const QueueName& queue, const QueueUse& use) {
  const QueueAccount& account = ledger.queue(queue);
  std::vector<Share> left = account.terms.capability;
  for (Share& share : left) share.amount -= use(queue, account, share.dimension);
  return left;
}

std::vector<Share> left_by_guarantees(const Ledger& ledger, const QueueName& queue, Horizon horizon,
                                      const QueueUse& use) {
  const QueueAccount& own = ledger.queue(queue);
  std::vector<Share> left;
  for (const Dimension each : ledger.guaranteed()) {
    Amount used;
    Amount kept;
    for (const auto& [name, account] : ledger.queues()) {
      const Amount its_use = use(name, account, each);
      used += its_use;
      if (name == queue) continue;
      kept += std::max(amount_in(account.terms.guarantee, each).value_or(Amount()) - its_use, Amount());
    }
    if (kept.is_zero()) continue;
    // Where guarantees come to more than there is, each queue may still go up to its own.
    const Amount unused = amount_in(own.terms.guarantee, each).value_or(Amount()) - use(queue, own, each);
    left.push_back({each, std::max(ledger.in_service(each, horizon) - used - kept, unused)});
  }
  return left;
}

std::vector<Share> left_in_queue(const Ledger& ledger, const QueueName& queue, QueueLimit limit,
                                 Horizon horizon, const QueueRelief& relief) {
  const auto left_at = [&](Horizon at) {
    const auto use = [&](const QueueName& name, const QueueAccount& account, Dimension each) {
      if (at == Horizon::kNow) return account.used[each];
      const auto relieved = relief.find(name);
      return account.used_soon(each) - (relieved == relief.end() ? Amount() : relieved->second[each]);
    };
    return limit == QueueLimit::kCapability ? left_of_capability(ledger, queue, std::cref(use))
                                            : left_by_guarantees(ledger, queue, at, std::cref(use));
  };
  std::vector<Share> left = left_at(Horizon::kSoon);
  if (horizon == Horizon::kSoon) return left;
  for (const Share& now : left_at(Horizon::kNow)) {
    const auto soon = std::ranges::find(left, now.dimension, &Share::dimension);
    if (soon == left.end()) {
      left.push_back(now);
    } else {
      soon->amount = std::min(soon->amount, now.amount);
    }
  }
  return left;
}

Room request_of(const Need& need) {
  Room request;
  for (const Batch& batch : need.batches) request.add(batch.demand->request, batch.count);
  return request;
}

QueueRelief own_promise(const Need& need) { return {{need.queue, request_of(need)}}; }

std::optional<OverQueue> check_queue_limits(const Ledger& ledger, const Need& need, Horizon horizon,
                                            const QueueRelief& relief) {
  const QueueAccount& account = ledger.queue(need.queue);
  if (account.terms.capability.empty() && ledger.guaranteed().empty()) return std::nullopt;
  const Room request = request_of(need);
  for (const QueueLimit limit : kQueueLimits) {
    for (const auto& [each, left] : left_in_queue(ledger, need.queue, limit, horizon, relief)) {
      // A cap that was lowered below its use still admits what asks for none of it.
      if (request[each].is_zero() || request[each] <= left) continue;
      const ResourceName& name = ledger.dimensions.resource(each);
      OverQueue over{need.queue, limit, name, quantity_of(name, request[each]), quantity_of(name, left)};
      over.capability = quantity_of(name, amount_in(account.terms.capability, each).value_or(Amount()));
      over.used = quantity_of(name, over.capability.amount() - left);
      return over;
    }
  }
  return std::nullopt;
}

std::int32_t allowed_by_queue(const Ledger& ledger, const Need& need, const Batch& batch) {
  std::int32_t count = batch.count;
  for (const QueueLimit limit : kQueueLimits) {
    for (const auto& [each, left] : left_in_queue(ledger, need.queue, limit, Horizon::kNow)) {
      if (const std::optional<Amount> amount = amount_in(batch.demand->request, each))
        count = left.holds(*amount, count);
    }
  }
  return count;
}

}  // namespace picket::sched
