#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/protocol/member.h"

// Plans which members hold a replica, and which of those vote.
namespace picket::agent {

// What the leader knows of the members when it assigns their roles.
struct MemberHealth {
  MemberId leader;
  // Attached, reachable, and either a voter already or with disk space for a replica.
  std::set<MemberId> able;
  std::set<MemberId> lost;         // Silent for the node timeout.
  std::set<MemberId> worker_only;  // By their label, or because they do not listen.
  std::set<MemberId> removed;

  // Whether some member other than these could hold the mesh's state.
  [[nodiscard]] bool has_successor_to(const std::set<MemberId>& these) const;
};

struct RoleChange {
  MemberId member;
  std::optional<store::Role> role;  // None takes the member out of Raft's configuration.

  bool operator==(const RoleChange&) const = default;
};

struct RolePlan {
  std::optional<RoleChange> next;  // Raft takes one change at a time.
  bool settled = false;            // If false with no change to make, a replica has yet to catch up.
  // Set if the leader itself is next to be demoted, and must hand over to this voter.
  MemberId successor;
};

// Aims for three voters, or one where there cannot be three, and two standbys. A voter's replacement is
// promoted before that voter is demoted, and no change leaves the reachable voters short of a majority.
RolePlan plan_roles(const std::vector<store::RaftMember>& raft_members, MemberHealth member_health);

// The voter best placed to take the lead, if there is any.
MemberId successor_in(const std::vector<store::RaftMember>& raft_members, const MemberHealth& member_health);

std::string_view role_name(const std::vector<store::RaftMember>& raft_members, MemberId member);
// A warning for a mesh of several nodes that cannot survive the loss of a voter.
std::vector<std::string> redundancy_warnings(const std::vector<store::RaftMember>& raft_members,
                                             const std::map<MemberId, Member>& members);

}  // namespace picket::agent
