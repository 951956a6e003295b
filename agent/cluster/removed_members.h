#pragma once

#include <set>
#include <vector>

#include "agent/cluster/event_loop.h"
#include "agent/protocol/frames.h"

namespace picket::agent {

// Keeps out the members that were removed, whose certificates are as good as ever. Each is told so, and cut
// off a moment later, when the word has had time to leave.
class RemovedMembers {
 public:
  RemovedMembers(EventLoop& loop, Network& network, const KnownPeers& known_peers);

  void learn(const KnownPeers& known_peers);
  [[nodiscard]] bool contains(MemberId member) const { return removed_.contains(member); }
  void turn_away(MemberId member);

 private:
  EventLoop& loop_;
  Network& network_;
  std::set<MemberId> removed_;
  std::set<MemberId> told_;
  std::unique_ptr<Timer> cut_;
};

}  // namespace picket::agent
