#include "sched/state/queue_settings.h"

#include <algorithm>

namespace picket::sched {

QueueSettings QueueSettings::of(const Queue& queue, Dimensions& dimensions) {
  const auto shares_of = [&](const ResourceList& amounts) {
    std::vector<ResourceAmount> shares;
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

std::optional<Amount> amount_in(const std::vector<ResourceAmount>& shares, Dimension dimension) {
  const auto share = std::ranges::find(shares, dimension, &ResourceAmount::dimension);
  return share == shares.end() ? std::nullopt : std::optional(share->amount);
}

}  // namespace picket::sched
