#include "agent/leader/membership/raft_roles.h"

#include <fmt/core.h>

#include <algorithm>

namespace picket::agent {
namespace {

using store::RaftMember;
using store::Role;

constexpr std::size_t kVoters = 3;
constexpr std::size_t kStandbys = 2;

bool must_go(const MemberHealth& health, MemberId member) {
  return health.removed.contains(member) || health.worker_only.contains(member);
}

bool is_healthy(const MemberHealth& health, MemberId member) {
  return !must_go(health, member) && !health.lost.contains(member);
}

// The members, by what can be done with them.
struct RoleGroups {
  std::vector<RaftMember> voters;
  std::size_t staying = 0;  // Of the voters. One that is merely lost stays until it is replaced.
  std::size_t healthy = 0;
  bool any_fit_to_lead = false;
  std::size_t able_standbys = 0;
  std::vector<MemberId> caught_up_standbys;
  std::vector<MemberId> lost_standbys;
  std::vector<MemberId> unwanted_standbys;
  std::set<MemberId> candidates;  // Fit to hold a replica, and without one.

  // Two voters fail twice as often as one.
  [[nodiscard]] std::size_t voters_wanted() const {
    return staying + able_standbys + candidates.size() >= kVoters ? kVoters : 1;
  }
};

RoleGroups group_by_role(const std::vector<RaftMember>& raft_members, const MemberHealth& health) {
  RoleGroups groups{.candidates = health.able};
  std::erase_if(groups.candidates, [&](MemberId member) { return must_go(health, member); });
  for (const RaftMember& each : raft_members) {
    groups.candidates.erase(each.member);
    if (each.role == Role::kVoter) {
      groups.voters.push_back(each);
      if (!must_go(health, each.member)) ++groups.staying;
      if (is_healthy(health, each.member)) ++groups.healthy;
      groups.any_fit_to_lead |= is_healthy(health, each.member) &&
                                (each.member == health.leader || health.able.contains(each.member));
    } else if (must_go(health, each.member)) {
      groups.unwanted_standbys.push_back(each.member);
    } else if (health.lost.contains(each.member)) {
      groups.lost_standbys.push_back(each.member);
    } else if (health.able.contains(each.member)) {
      ++groups.able_standbys;
      if (each.caught_up) groups.caught_up_standbys.push_back(each.member);
    }
  }
  return groups;
}

bool can_do_without(std::vector<RaftMember> voters, MemberId member, const MemberHealth& health) {
  std::erase_if(voters, [&](const RaftMember& each) { return each.member == member; });
  return 2 * std::ranges::count(voters, true, &RaftMember::caught_up) > std::ssize(voters) &&
         std::ranges::any_of(voters, [&](const RaftMember& each) { return is_healthy(health, each.member); });
}

// Even one that must go is made a standby first, so that it learns to call no more elections.
RolePlan plan_demotion(std::vector<RaftMember> voters, const MemberHealth& health) {
  std::ranges::stable_sort(voters, {}, [&](const RaftMember& each) {
    return std::tuple(!must_go(health, each.member), !health.lost.contains(each.member), each.caught_up);
  });
  for (const RaftMember& each : voters) {
    if (each.member != health.leader) {
      if (can_do_without(voters, each.member, health)) return {RoleChange{each.member, Role::kStandby}};
    } else if (must_go(health, each.member)) {
      const MemberId successor = successor_in(voters, health);
      if (successor && is_healthy(health, successor)) return {.successor = successor};
    }
  }
  return {};
}

}  // namespace

bool MemberHealth::has_successor_to(const std::set<MemberId>& these) const {
  return std::ranges::any_of(able, [&](MemberId id) { return !these.contains(id) && !must_go(*this, id); });
}

RolePlan plan_roles(const std::vector<RaftMember>& raft_members, MemberHealth health) {
  health.lost.erase(health.leader);
  // Somebody has to hold the state, whatever the labels say.
  if (!health.has_successor_to({health.leader})) health.worker_only.erase(health.leader);

  const RoleGroups groups = group_by_role(raft_members, health);
  const std::size_t voters = groups.voters.size();
  const std::size_t wanted = groups.voters_wanted();
  const bool short_of_voters = groups.healthy < wanted || !groups.any_fit_to_lead;
  // A second of three is made only when the third can follow at once.
  if (short_of_voters && !groups.caught_up_standbys.empty() &&
      voters + groups.caught_up_standbys.size() >= wanted)
    return {RoleChange{groups.caught_up_standbys.front(), Role::kVoter}};
  if (voters > wanted) {
    const RolePlan plan = plan_demotion(groups.voters, health);
    if (plan.next || plan.successor) return plan;
  }
  if (!groups.unwanted_standbys.empty()) return {RoleChange{groups.unwanted_standbys.front()}};
  if (!groups.candidates.empty()) {
    if (raft_members.size() < kVoters + kStandbys)
      return {RoleChange{*groups.candidates.begin(), Role::kStandby}};
    if (!groups.lost_standbys.empty()) return {RoleChange{groups.lost_standbys.front()}};
  }
  const bool promotion_due =
      short_of_voters && groups.able_standbys > 0 && voters + groups.able_standbys >= wanted;
  return {.settled = voters <= wanted && !promotion_due};
}

MemberId successor_in(const std::vector<RaftMember>& raft_members, const MemberHealth& health) {
  std::vector<RaftMember> others;
  std::ranges::copy_if(raft_members, std::back_inserter(others), [&](const RaftMember& each) {
    return each.role == Role::kVoter && each.member != health.leader && health.able.contains(each.member);
  });
  if (others.empty()) return {};
  const auto fitness = [&](const RaftMember& each) {
    return std::pair(is_healthy(health, each.member), each.caught_up);
  };
  return std::ranges::max(others, {}, fitness).member;
}

std::string_view role_name(const std::vector<RaftMember>& raft_members, MemberId member) {
  const auto each = std::ranges::find(raft_members, member, &RaftMember::member);
  if (each == raft_members.end()) return "worker";
  return each->role == Role::kVoter ? "voter" : "standby";
}

std::vector<std::string> redundancy_warnings(const std::vector<RaftMember>& raft_members,
                                             const std::map<MemberId, Member>& members) {
  if (members.size() < 2 || std::ranges::count(raft_members, Role::kVoter, &RaftMember::role) != 1) return {};
  const auto voter = members.find(std::ranges::find(raft_members, Role::kVoter, &RaftMember::role)->member);
  if (voter == members.end()) return {};
  return {
      fmt::format("{0} is the only voter, so nothing can be scheduled while {0} is down. It takes three "
                  "nodes with --listen to survive the loss of any one; the third can be a small witness, "
                  "with --capacity pods=0",
                  voter->second.name)};
}

}  // namespace picket::agent
