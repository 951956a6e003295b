#pragma once

#include <map>
#include <set>

#include "agent/mesh/member.h"
#include "agent/request.h"
#include "sched/plugins/briefing.h"
#include "store/records.h"

namespace picket::agent {

// The leader's list of members, and the door by which new ones come in.
class Members {
 public:
  Members(Authority authority, std::map<MemberId, Member> members);

  [[nodiscard]] const std::map<MemberId, Member>& all() const { return members_; }
  [[nodiscard]] const Member* find(MemberId id) const;
  [[nodiscard]] const Member* find(const sched::NodeName& name) const;
  [[nodiscard]] Roster roster(const std::vector<store::Seat>& seats) const;

  // A token that leads to `asker`, or to `leader` if the asker takes no connections.
  [[nodiscard]] Reply token(MemberId asker, MemberId leader) const;
  // Joining again with the same key is harmless, so a welcome that is lost can be asked for again.
  sched::Verdict<Certificate> admit(const Join& join);
  void move(MemberId id, const std::optional<Address>& address);
  [[nodiscard]] sched::SshKeyPair ssh_key(const sched::Uid& job) const;

  void take_changes(store::Batch& batch);

 private:
  Authority authority_;
  std::map<MemberId, Member> members_;
  std::set<MemberId> changed_;
};

}  // namespace picket::agent
