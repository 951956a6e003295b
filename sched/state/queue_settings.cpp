#include "sched/state/queue_settings.h"

#include <algorithm>

namespace picket::sched {

QueueSettings QueueSettings::of(const Queue& queue, Dimensions& dimensions) {
  const auto amounts_of = [&](const ResourceList& amounts) {
    std::vector<ResourceAmount> items;
    for (const auto& [name, quantity] : amounts) items.push_back({dimensions.of(name), quantity.amount()});
    return items;
  };
  const QueueSpec& spec = queue.spec;
  return {.weight = spec.weight,
          .priority = spec.priority,
          .reclaimable = spec.reclaimable,
          .open = is_open(queue),
          .fifo = spec.dequeue_strategy == DequeueStrategy::kFifo,
          .capability = amounts_of(spec.capability),
          .guarantee = amounts_of(spec.guarantee.amounts),
          .deserved = amounts_of(spec.deserved)};
}

std::optional<Amount> amount_in(const std::vector<ResourceAmount>& items, Dimension dimension) {
  const auto item = std::ranges::find(items, dimension, &ResourceAmount::dimension);
  return item == items.end() ? std::nullopt : std::optional(item->amount);
}

}  // namespace picket::sched
