#include "agent/leader/membership/disk_pressure.h"

#include "base/text.h"

namespace picket::agent {

void DiskPressure::note(const Member& member, const std::string& shortage) {
  shortages_.erase(member.id);
  if (!shortage.empty()) shortages_[member.id] = fmt::format("on node {}, {}", member.name, shortage);
}

DiskPressure::Advice DiskPressure::advise(const std::vector<store::RaftMember>& raft_members,
                                          MemberId leader) const {
  std::vector<std::string> full;
  std::size_t roomy = 0;
  MemberId successor;
  for (const store::RaftMember& raft_member : raft_members) {
    if (raft_member.role != store::Role::kVoter) continue;
    if (shortages_.contains(raft_member.member)) {
      full.push_back(shortages_.at(raft_member.member));
    } else {
      ++roomy;
      if (raft_member.caught_up) successor = raft_member.member;
    }
  }
  if (roomy > full.size() && !shortages_.contains(leader)) return {};
  if (roomy > full.size() && successor) return {.successor = successor};
  return {"nothing new is taken, though deleting still works: " + join(full, "; ")};
}

}  // namespace picket::agent
