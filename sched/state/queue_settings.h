#pragma once

#include <optional>

#include "sched/model/objects/queue.h"
#include "sched/model/values/resource_vector.h"

namespace picket::sched {

// A Queue's settings, in the ledger's units. Each list is in order of name, and keeps a zero that is written.
struct QueueSettings {
  std::int32_t weight = 1;
  Priority priority;
  bool reclaimable = true;
  bool open = true;
  bool fifo = false;  // Only the first gang in its line may start.
  std::vector<ResourceAmount> capability;
  std::vector<ResourceAmount> guarantee;
  std::vector<ResourceAmount> deserved;

  static QueueSettings of(const Queue& queue, Dimensions& dimensions);
};

// Nothing if the list leaves it out.
std::optional<Amount> amount_in(const std::vector<ResourceAmount>& items, Dimension dimension);

}  // namespace picket::sched
