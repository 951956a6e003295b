#include "agent/leader/disk_watch.h"

#include "base/text.h"

namespace picket::agent {

void DiskWatch::note(const Member& member, const std::string& shortage) {
  shortages_.erase(member.id);
  if (!shortage.empty()) shortages_[member.id] = fmt::format("on node {}, {}", member.name, shortage);
}

DiskWatch::Advice DiskWatch::advise(const std::vector<store::Seat>& seats, MemberId leader) const {
  std::vector<std::string> full;
  std::size_t roomy = 0;
  MemberId successor;
  for (const store::Seat& seat : seats) {
    if (seat.role != store::Role::kVoter) continue;
    if (shortages_.contains(seat.member)) {
      full.push_back(shortages_.at(seat.member));
    } else {
      ++roomy;
      if (seat.caught_up) successor = seat.member;
    }
  }
  if (roomy > full.size() && !shortages_.contains(leader)) return {};
  if (roomy > full.size() && successor) return {.successor = successor};
  return {"nothing new is taken, though deleting still works: " + join(full, "; ")};
}

}  // namespace picket::agent
