#pragma once

#include <set>
#include <vector>

#include "agent/cluster/event_loop.h"
#include "agent/protocol/frames.h"

namespace picket::agent {

// Keeps out removed members, whose certificates are still valid. Each gets a RemovalNotice, and is
// disconnected a moment later, once the notice has had time to leave.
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
