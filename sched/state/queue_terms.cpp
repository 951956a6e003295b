#include "sched/state/queue_terms.h"

#include <algorithm>

namespace picket::sched {

QueueTerms QueueTerms::of(const Queue& queue, Dimensions& dimensions) {
  const auto shares_of = [&](const ResourceList& amounts) {
    std::vector<Share> shares;
    for (const auto& [name, quantity] : amounts) shares.push_back({dimensions.of(name), quantity.amount()});
    return shares;
  };
  const QueueSpec& spec = queue.spec;
  return {.weight = spec.weight,
          .priority = spec.priority,
          .reclaimable = spec.reclaimable,
          .open = is_open(queue),
          .fifo = spec.dequeue_strategy == DequeueStrategy::kFifo,
          .capability = shares_of(spec.capability),
          .guarantee = shares_of(spec.guarantee.amounts),
          .deserved = shares_of(spec.deserved)};
}

std::optional<Amount> amount_in(const std::vector<Share>& shares, Dimension dimension) {
  const auto share = std::ranges::find(shares, dimension, &Share::dimension);
  return share == shares.end() ? std::nullopt : std::optional(share->amount);
}

}  // namespace picket::sched
