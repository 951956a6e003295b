#pragma once

#include <string>
#include <vector>

#include "base/time.h"
#include "sched/model/object.h"

// How an agent polls the leader for a watch. The agent keeps the watch's position, so the leader holds
// nothing for a client that does not read.
namespace picket::agent {

// Less than the time for which an agent waits for any reply.
inline constexpr Duration kWatchPollMax{3'000};

enum class WatchType : std::uint8_t { kAdded, kModified, kDeleted, kBookmark, kError };
constexpr auto names(WatchType) { return spellings("ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"); }

// The objects stay encoded until they reach the client's agent, which keeps them small and makes their size
// known.
struct WatchedChange {
  WatchType type = WatchType::kAdded;
  std::string object;
  std::string before;  // Empty for a new object, or if no stored field has changed.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.type);
    visit.internal(2, self.object);
    visit.internal(3, self.before);
  }
};

struct WatchResponse {
  std::vector<WatchedChange> changes;
  sched::Revision revision;  // To resume from.
  bool expired = false;      // The leader no longer has all the changes that were asked for.
  std::vector<sched::NamespaceName> name_spaces;  // All, sorted, to redact by. Only with `for_tenant`.

  static void fields(auto& self, auto& visit) {
    visit.internal(45, self.changes);
    visit.internal(3, self.revision);
    visit.internal(47, self.expired);
    visit.internal(46, self.name_spaces);
  }
};

// Gets the next changes after a revision.
struct Watch {
  using Response = WatchResponse;

  sched::Ref scope;        // An empty namespace or name stands for all.
  sched::Revision after;   // None to start from now.
  Duration wait{0};        // How long to wait for a change.
  bool selective = false;  // The watch has a selector, and so needs each object as it was before the change.
  bool for_tenant = false;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.scope);
    visit.internal(2, self.after);
    visit.internal(3, self.wait);
    visit.internal(4, self.selective);
    visit.internal(5, self.for_tenant);
  }
};

}  // namespace picket::agent
