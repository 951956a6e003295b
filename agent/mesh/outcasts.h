#pragma once

#include <set>
#include <vector>

#include "agent/mesh/frames.h"
#include "agent/mesh/world.h"

namespace picket::agent {

// Keeps out the members that were removed, whose certificates are as good as ever. Each is told so, and cut
// off a moment later, when the word has had time to leave.
class Outcasts {
 public:
  Outcasts(World& world, Network& network, const Roster& roster);

  void learn(const Roster& roster);
  [[nodiscard]] bool contains(MemberId member) const { return removed_.contains(member); }
  void turn_away(MemberId member);

 private:
  World& world_;
  Network& network_;
  std::set<MemberId> removed_;
  std::set<MemberId> told_;
  std::unique_ptr<Alarm> cut_;
};

}  // namespace picket::agent
