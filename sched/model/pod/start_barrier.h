#pragma once

#include <algorithm>

#include "sched/model/values/metadata.h"

namespace picket::sched {

enum class Barrier : std::uint8_t {
  kOnNode,  // All pods that start together are on one node, which opens the barrier by itself.
  kPreparing,
  kPrepared,
  kOpen,
};

// The pods that one placement starts together.
struct Start {
  Revision id;
  std::int32_t size = 0;
  Barrier barrier = Barrier::kOnNode;
  bool elastic = false;  // The pod is above its gang's minimum, so no other pod waits for it.
  Unread unread;

  bool operator==(const Start&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.id);
    visit.internal(2, self.size);
    visit.internal(3, self.barrier);
    visit.internal(4, self.elastic);
  }
};

// A gang's failures to start, since one of its pods last started.
struct StartBackoff {
  std::int32_t count = 0;
  std::vector<NodeName> nodes;  // Where the failures happened, the latest first.
  std::string message;          // The latest cause.
  bool backing_off = false;
  bool for_image = false;  // The latest cause was a bad or missing image.
  Unread unread;

  bool operator==(const StartBackoff&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.count);
    visit.internal(2, self.nodes);
    visit.internal(3, self.message);
    visit.internal(4, self.backing_off);
    visit.internal(5, self.for_image);
  }
};

// One second, doubling up to about a minute.
inline Seconds backoff_after(std::int32_t failures) { return Seconds(1 << std::clamp(failures - 1, 0, 6)); }
inline Seconds backoff_of(const StartBackoff& start_backoff) { return backoff_after(start_backoff.count); }

}  // namespace picket::sched
