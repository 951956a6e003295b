#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/protocol/member.h"

namespace picket::agent {

// Which members' disks are short of room, and what that means for the leader.
class DiskPressure {
 public:
  struct Advice {
    std::string no_new_work;  // Why new objects must be refused. Empty if they need not be.
    MemberId successor;       // A voter with room, to which a leader with none should hand over.
  };

  void note(const Member& member, const std::string& shortage);
  [[nodiscard]] Advice advise(const std::vector<store::RaftMember>& raft_members, MemberId leader) const;
  [[nodiscard]] bool is_full(MemberId member) const { return shortages_.contains(member); }

 private:
  std::map<MemberId, std::string> shortages_;
};

}  // namespace picket::agent
