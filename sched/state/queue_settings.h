#pragma once

#include <optional>

#include "sched/model/objects/queue.h"
#include "sched/model/values/resource_vector.h"

namespace picket::sched {

// A Queue's spec, in dimensions. Each list is in order of resource name, and keeps explicit zeros.
struct QueueSettings {
  std::int32_t weight = 1;
  Priority priority;
  bool reclaimable = true;
  bool open = true;
  bool fifo = false;  // Only the queue's first pending gang may start.
  std::vector<ResourceAmount> capability;
  std::vector<ResourceAmount> guarantee;
  std::vector<ResourceAmount> deserved;

  static QueueSettings of(const Queue& queue, Dimensions& dimensions);
};

// Nothing if the list omits the dimension.
std::optional<Amount> amount_in(const std::vector<ResourceAmount>& items, Dimension dimension);

}  // namespace picket::sched
