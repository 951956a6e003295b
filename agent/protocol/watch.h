#pragma once

#include <string>

#include "base/time.h"
#include "sched/model/object.h"

// What an agent asks of the leader for a watch. The agent keeps the watch's place, so the leader keeps
// nothing for a client that does not read.
namespace picket::agent {

// Short of the time that an agent waits for any answer.
inline constexpr Duration kWatchPollMax{3'000};

// Gets the next changes after a revision, and the revision to go on from.
struct Watch {
  sched::Ref scope;        // An empty namespace or name stands for all.
  sched::Revision after;   // None for the present.
  Duration wait{0};        // For there to be a change.
  bool selective = false;  // It has a selector, and so needs each object as it was before.
  bool for_tenant = false;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.scope);
    visit.internal(2, self.after);
    visit.internal(3, self.wait);
    visit.internal(4, self.selective);
    visit.internal(5, self.for_tenant);
  }
};

enum class WatchType : std::uint8_t { kAdded, kModified, kDeleted, kBookmark, kError };
constexpr auto names(WatchType) { return spellings("ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"); }

// The objects stay encoded until they reach the client's agent, which makes them small and their size known.
struct WatchedChange {
  WatchType type = WatchType::kAdded;
  std::string object;
  std::string before;  // Empty if there was none, or no stored field has changed.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.type);
    visit.internal(2, self.object);
    visit.internal(3, self.before);
  }
};

}  // namespace picket::agent
