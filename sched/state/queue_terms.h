#pragma once

#include <optional>

#include "sched/objects/queue.h"
#include "sched/state/room.h"

namespace picket::sched {

// A Queue's settings, in the ledger's units. Each list is in order of name, and keeps a zero that is written.
struct QueueTerms {
  std::int32_t weight = 1;
  Priority priority;
  bool reclaimable = true;
  bool open = true;
  bool fifo = false;  // Only the first gang in its line may start.
  std::vector<Share> capability;
  std::vector<Share> guarantee;
  std::vector<Share> deserved;

  static QueueTerms of(const Queue& queue, Dimensions& dimensions);
};

// Nothing if the list leaves it out.
std::optional<Amount> amount_in(const std::vector<Share>& shares, Dimension dimension);

}  // namespace picket::sched
