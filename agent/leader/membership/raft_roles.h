#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/protocol/member.h"

// Who holds a replica, and who votes.
namespace picket::agent {

// What the leader knows of the members when it seats them.
struct MemberHealth {
  MemberId leader;
  std::set<MemberId> able;         // Attached, can be dialled, and votes already or has room for a copy.
  std::set<MemberId> lost;         // Silent for the node timeout.
  std::set<MemberId> worker_only;  // By their label, or for want of a port.
  std::set<MemberId> removed;

  // Whether some member but these could hold the mesh's state.
  [[nodiscard]] bool has_successor_to(const std::set<MemberId>& these) const;
};

struct RoleChange {
  MemberId member;
  std::optional<store::Role> role;  // None unseats it.

  bool operator==(const RoleChange&) const = default;
};

struct RolePlan {
  std::optional<RoleChange> next;  // Raft takes one change at a time.
  bool settled = false;            // With nothing to do and not settled, it waits for a replica to catch up.
  MemberId successor;              // The leader's own seat is next to go, so it must hand over to this voter.
};

// Aims for three voters, or one where there cannot be three, and two standbys. A voter's replacement is
// promoted before that voter is demoted, and no change leaves a majority that is not there to answer.
RolePlan plan_roles(const std::vector<store::RaftMember>& raft_members, MemberHealth member_health);

// The voter best placed to take the lead, if there is any.
MemberId successor_in(const std::vector<store::RaftMember>& raft_members, const MemberHealth& member_health);

std::string_view role_name(const std::vector<store::RaftMember>& raft_members, MemberId member);
// For a mesh of several nodes that cannot survive the loss of a voter.
std::vector<std::string> redundancy_warnings(const std::vector<store::RaftMember>& raft_members,
                                             const std::map<MemberId, Member>& members);

}  // namespace picket::agent
