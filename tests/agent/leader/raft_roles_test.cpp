#include "agent/leader/membership/raft_roles.h"

#include <gtest/gtest.h>

#include "agent/cluster/keys.h"
#include "agent/cluster/records.h"
#include "agent/leader/membership/members.h"
#include "base/text.h"

namespace picket::agent::raft_roles_test {

using store::RaftMember;
using store::Role;

MemberId id_of(char letter) { return MemberId(static_cast<std::uint64_t>(letter)); }
char letter_of(MemberId id) { return static_cast<char>(id.value); }

// Members are letters, and `a` leads.
struct Mesh {
  std::string voters;
  std::string standbys;
  std::string workers;
  std::string away;
  std::string lost;
  std::string worker_only;
  std::string removed;
  std::string behind;
};

// Carries out each plan as Raft would, and checks that it could.
class Course {
 public:
  explicit Course(Mesh mesh) : mesh_(std::move(mesh)), member_health_{id_of('a')} {
    for (const char each : mesh_.voters) raft_member(id_of(each), Role::kVoter);
    for (const char each : mesh_.standbys) raft_member(id_of(each), Role::kStandby);
    for (const char each : mesh_.voters + mesh_.standbys + mesh_.workers) {
      if (is_up(each) && !has(mesh_.removed, each)) member_health_.able.insert(id_of(each));
    }
    for (const char each : mesh_.lost) member_health_.lost.insert(id_of(each));
    for (const char each : mesh_.worker_only) member_health_.worker_only.insert(id_of(each));
    for (const char each : mesh_.removed) member_health_.removed.insert(id_of(each));
  }

  std::string run() {
    std::vector<std::string> steps;
    while (steps.size() < 30) {
      const RolePlan plan = plan_roles(raft_members_, member_health_);
      if (plan.successor) {
        member_health_.leader = plan.successor;
        steps.push_back(fmt::format("{} leads", letter_of(plan.successor)));
      } else if (plan.next) {
        EXPECT_NE(plan.next->member, member_health_.leader);
        raft_member(plan.next->member, plan.next->role);
        EXPECT_TRUE(has_quorum()) << join(steps, ", ");
        steps.push_back(
            fmt::format("{} {}", letter_of(plan.next->member), role_name(raft_members_, plan.next->member)));
      } else {
        if (!plan.settled) steps.emplace_back("waits");
        return join(steps, ", ");
      }
    }
    ADD_FAILURE() << "it never ends: " << join(steps, ", ");
    return {};
  }

  [[nodiscard]] bool has_quorum() const {
    int margin = 0;
    for (const char voter : voters()) margin += is_up(voter) ? 1 : -1;
    return margin > 0;
  }

  [[nodiscard]] std::string voters() const {
    std::string letters;
    for (const RaftMember& each : raft_members_) {
      if (each.role == Role::kVoter) letters += letter_of(each.member);
    }
    return letters;
  }

 private:
  static bool has(const std::string& letters, char letter) { return std::ranges::count(letters, letter) > 0; }
  [[nodiscard]] bool is_up(char letter) const { return !has(mesh_.away + mesh_.lost, letter); }

  void raft_member(MemberId member, std::optional<Role> role) {
    auto held = std::ranges::find(raft_members_, member, &RaftMember::member);
    if (!role) return void(raft_members_.erase(held));
    if (held == raft_members_.end()) held = raft_members_.insert(held, {member});
    held->role = *role;
    held->caught_up = is_up(letter_of(member)) && !has(mesh_.behind, letter_of(member));
  }

  Mesh mesh_;
  MemberHealth member_health_;
  std::vector<RaftMember> raft_members_;
};

std::string course(Mesh mesh) { return Course(std::move(mesh)).run(); }

TEST(RaftRoles, ASecondMemberOnlyStandsBy) { EXPECT_EQ(course({"a", "", "b"}), "b standby"); }

TEST(RaftRoles, VotersAreMadeOnlyOnceThreeHaveCaughtUp) {
  EXPECT_EQ(course({.voters = "a", .standbys = "bc", .behind = "c"}), "waits");
  EXPECT_EQ(course({.voters = "a", .standbys = "bc", .away = "c"}), "");
  EXPECT_EQ(course({"a", "bc", "def"}), "b voter, c voter, d standby, e standby");
}

TEST(RaftRoles, ALostVoterIsReplacedBeforeItIsDemoted) {
  EXPECT_EQ(course({.voters = "abc", .standbys = "d", .away = "b"}), "");
  EXPECT_EQ(course({.voters = "abc", .standbys = "d", .lost = "b"}), "d voter, b standby");
  EXPECT_EQ(course({.voters = "abc", .standbys = "d", .lost = "b", .behind = "d"}), "waits");
  EXPECT_EQ(course({.voters = "abc", .standbys = "de", .workers = "f", .lost = "bde"}),
            "d worker, f standby, f voter, b standby");
}

TEST(RaftRoles, SilenceAloneNeverShrinksTheVoters) {
  EXPECT_EQ(course({.voters = "abc", .lost = "c"}), "");
  EXPECT_EQ(course({.voters = "abc", .standbys = "d", .workers = "e", .lost = "cd", .worker_only = "e"}), "");
}

TEST(RaftRoles, ARemovedVoterKeepsItsVoteForAsLongAsTheQuorumNeedsIt) {
  EXPECT_EQ(course({.voters = "abc", .removed = "c"}), "c standby, b standby, c worker");
  EXPECT_EQ(course({.voters = "abc", .lost = "b", .removed = "c"}), "b standby, c standby, c worker");
  EXPECT_EQ(course({.voters = "abc", .standbys = "d", .removed = "c"}), "d voter, c standby, c worker");
}

TEST(RaftRoles, ALeaderThatMustGoHandsOver) {
  EXPECT_EQ(course({.voters = "a", .standbys = "b", .removed = "a"}),
            "b voter, b leads, a standby, a worker");
  EXPECT_EQ(course({.voters = "abc", .standbys = "d", .worker_only = "a"}),
            "d voter, b leads, a standby, a worker");
  EXPECT_EQ(course({.voters = "a", .workers = "b", .worker_only = "ab"}), "");
}

TEST(RaftRoles, EveryMeshOfFiveSettlesWithOneVoterOrThree) {
  for (const char* voters : {"a", "ab", "abc", "abcd"}) {
    for (int pattern = 0; pattern < 6 * 6 * 6 * 6 * 6; ++pattern) {
      Mesh mesh{voters, std::string("abcd").substr(std::string_view(voters).size()), "e"};
      int rest = pattern;
      for (const char each : std::string_view("abcde")) {
        const int state = std::exchange(rest, rest / 6) % 6;
        if (state == 1 && each != 'a') mesh.away += each;
        if ((state == 2 || state == 5) && each != 'a') mesh.lost += each;
        if (state == 3) mesh.worker_only += each;
        if (state >= 4) mesh.removed += each;
      }
      Course course(mesh);
      const std::string unfit = mesh.away + mesh.lost + mesh.worker_only + mesh.removed;
      const bool has_successor = std::string_view("abcde").find_first_not_of(unfit) != std::string_view::npos;
      if (!course.has_quorum() || !has_successor) continue;
      const std::string steps = course.run();
      SCOPED_TRACE(fmt::format("voters {}, away {}, lost {}, labelled {}, removed {}: {}", voters, mesh.away,
                               mesh.lost, mesh.worker_only, mesh.removed, steps));
      ASSERT_FALSE(steps.ends_with("waits"));
      ASSERT_TRUE(course.voters().size() == 1 || course.voters().size() == 3);
      ASSERT_EQ(course.voters().find_first_of(mesh.worker_only + mesh.removed), std::string::npos);
    }
  }
}

TEST(Members, ARemovedKeyStaysOutAndItsNameIsFree) {
  const Authority authority = *make_authority();
  Members members(authority, {});
  const Join join{authority.secret, sched::NodeName("n2"), *make_key().and_then(public_part)};
  ASSERT_TRUE(members.admit(join));
  const MemberId id = members.find(join.name)->id;
  members.remove(id);
  store::Batch batch;
  members.take_changes(batch);
  EXPECT_TRUE(members.known_peers({}).removed.empty()) << "nobody is told before it is committed";

  const ReplicatedState stored = *read_replicated(store::scan_of(batch.puts));
  Members next(authority, stored.members, stored.former_members);
  EXPECT_TRUE(next.known_peers({{id, Role::kVoter}}).removed.empty()) << "nor while it is in Raft";
  EXPECT_EQ(next.known_peers({}).removed, std::vector{id});
  EXPECT_EQ(next.admit(join).error().reason, sched::Reason::kForbidden);
  EXPECT_TRUE(next.admit({authority.secret, join.name, *make_key().and_then(public_part)}));
}

}  // namespace picket::agent::raft_roles_test
