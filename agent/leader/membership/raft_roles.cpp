#include "agent/leader/membership/raft_roles.h"

#include <fmt/core.h>

#include <algorithm>

namespace picket::agent {
namespace {

using store::RaftMember;
using store::Role;

constexpr std::size_t kVoters = 3;
constexpr std::size_t kStandbys = 2;

bool must_go(const MemberHealth& member_health, MemberId member) {
  return member_health.removed.contains(member) || member_health.worker_only.contains(member);
}

bool is_sound(const MemberHealth& member_health, MemberId member) {
  return !must_go(member_health, member) && !member_health.lost.contains(member);
}

// The members, by what can be done with them.
struct Benches {
  std::vector<RaftMember> voters;
  std::size_t staying = 0;  // Of the voters. One that is merely lost stays until it is replaced.
  std::size_t sound = 0;
  bool any_fit_to_lead = false;
  std::size_t able_standbys = 0;
  std::vector<MemberId> level;  // Of those.
  std::vector<MemberId> lost_standbys;
  std::vector<MemberId> unwanted_standbys;
  std::set<MemberId> unseated;  // And fit to be seated.

  // Two voters fail twice as often as one.
  [[nodiscard]] std::size_t voters_wanted() const {
    return staying + able_standbys + unseated.size() >= kVoters ? kVoters : 1;
  }
};

Benches benches_of(const std::vector<RaftMember>& raft_members, const MemberHealth& member_health) {
  Benches benches{.unseated = member_health.able};
  std::erase_if(benches.unseated, [&](MemberId member) { return must_go(member_health, member); });
  for (const RaftMember& raft_member : raft_members) {
    benches.unseated.erase(raft_member.member);
    if (raft_member.role == Role::kVoter) {
      benches.voters.push_back(raft_member);
      if (!must_go(member_health, raft_member.member)) ++benches.staying;
      if (is_sound(member_health, raft_member.member)) ++benches.sound;
      benches.any_fit_to_lead |=
          is_sound(member_health, raft_member.member) &&
          (raft_member.member == member_health.leader || member_health.able.contains(raft_member.member));
    } else if (must_go(member_health, raft_member.member)) {
      benches.unwanted_standbys.push_back(raft_member.member);
    } else if (member_health.lost.contains(raft_member.member)) {
      benches.lost_standbys.push_back(raft_member.member);
    } else if (member_health.able.contains(raft_member.member)) {
      ++benches.able_standbys;
      if (raft_member.caught_up) benches.level.push_back(raft_member.member);
    }
  }
  return benches;
}

bool can_do_without(std::vector<RaftMember> voters, MemberId member, const MemberHealth& member_health) {
  std::erase_if(voters, [&](const RaftMember& raft_member) { return raft_member.member == member; });
  return 2 * std::ranges::count(voters, true, &RaftMember::caught_up) > std::ssize(voters) &&
         std::ranges::any_of(voters, [&](const RaftMember& raft_member) {
           return is_sound(member_health, raft_member.member);
         });
}

// Even one that must go is made a standby first, so that it learns to call no more elections.
RolePlan plan_demotion(std::vector<RaftMember> voters, const MemberHealth& member_health) {
  std::ranges::stable_sort(voters, {}, [&](const RaftMember& raft_member) {
    return std::tuple(!must_go(member_health, raft_member.member),
                      !member_health.lost.contains(raft_member.member), raft_member.caught_up);
  });
  for (const RaftMember& raft_member : voters) {
    if (raft_member.member != member_health.leader) {
      if (can_do_without(voters, raft_member.member, member_health))
        return {RoleChange{raft_member.member, Role::kStandby}};
    } else if (must_go(member_health, raft_member.member)) {
      const MemberId successor = successor_in(voters, member_health);
      if (successor && is_sound(member_health, successor)) return {.successor = successor};
    }
  }
  return {};
}

}  // namespace

bool MemberHealth::has_successor_to(const std::set<MemberId>& these) const {
  return std::ranges::any_of(able, [&](MemberId id) { return !these.contains(id) && !must_go(*this, id); });
}

RolePlan plan_roles(const std::vector<RaftMember>& raft_members, MemberHealth member_health) {
  member_health.lost.erase(member_health.leader);
  // Somebody has to hold the state, whatever the labels say.
  if (!member_health.has_successor_to({member_health.leader}))
    member_health.worker_only.erase(member_health.leader);

  const Benches benches = benches_of(raft_members, member_health);
  const std::size_t voters = benches.voters.size();
  const std::size_t wanted = benches.voters_wanted();
  const bool short_of_voters = benches.sound < wanted || !benches.any_fit_to_lead;
  // A second of three is made only when the third can follow at once.
  if (short_of_voters && !benches.level.empty() && voters + benches.level.size() >= wanted)
    return {RoleChange{benches.level.front(), Role::kVoter}};
  if (voters > wanted) {
    const RolePlan plan = plan_demotion(benches.voters, member_health);
    if (plan.next || plan.successor) return plan;
  }
  if (!benches.unwanted_standbys.empty()) return {RoleChange{benches.unwanted_standbys.front()}};
  if (!benches.unseated.empty()) {
    if (raft_members.size() < kVoters + kStandbys)
      return {RoleChange{*benches.unseated.begin(), Role::kStandby}};
    if (!benches.lost_standbys.empty()) return {RoleChange{benches.lost_standbys.front()}};
  }
  const bool promotion_due =
      short_of_voters && benches.able_standbys > 0 && voters + benches.able_standbys >= wanted;
  return {.settled = voters <= wanted && !promotion_due};
}

MemberId successor_in(const std::vector<RaftMember>& raft_members, const MemberHealth& member_health) {
  std::vector<RaftMember> others;
  std::ranges::copy_if(raft_members, std::back_inserter(others), [&](const RaftMember& raft_member) {
    return raft_member.role == Role::kVoter && raft_member.member != member_health.leader &&
           member_health.able.contains(raft_member.member);
  });
  if (others.empty()) return {};
  const auto fitness = [&](const RaftMember& raft_member) {
    return std::pair(is_sound(member_health, raft_member.member), raft_member.caught_up);
  };
  return std::ranges::max(others, {}, fitness).member;
}

std::string_view role_name(const std::vector<RaftMember>& raft_members, MemberId member) {
  const auto raft_member = std::ranges::find(raft_members, member, &RaftMember::member);
  if (raft_member == raft_members.end()) return "worker";
  return raft_member->role == Role::kVoter ? "voter" : "standby";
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
