#include <gtest/gtest.h>

#include "agent/cluster/keys.h"
#include "agent/leader/commit/read_index.h"
#include "agent/leader/membership/members.h"
#include "agent/leader/nodes/sessions.h"
#include "agent/leader/requests/writes.h"
#include "sched/kinds/registry.h"

namespace picket::agent {
namespace {

using store::Role;

constexpr MemberId kA(1);
constexpr MemberId kB(2);
constexpr MemberId kC(3);

class WriteApplierTest : public testing::Test {
 protected:
  static WriteId id(std::uint64_t serial, std::uint64_t oldest) {
    return {kA, {RunId(9), Sequence(serial)}, Sequence(oldest)};
  }

  static Create create() {
    sched::Namespace object;
    object.metadata.generate_name = "team-";
    return {object};
  }

  std::size_t teams() const { return scheduler_.list(sched::Kind::kNamespace, {}, {}).size() - 1; }

  // What the next leader would load.
  WriteApplier successor() {
    store::Batch batch;
    writes_.take_changes(batch);
    return WriteApplier(read_replicated(store::scan_of(batch.puts))->outcomes);
  }

  sched::Scheduler scheduler_{{}, {}, {1, 2}, {}};
  WriteApplier writes_{{}};
};

TEST_F(WriteApplierTest, AskingTheNextLeaderAgainGivesTheSameObject) {
  const std::optional<Reply<Create>> first = writes_.apply(scheduler_, id(1, 1), create(), {});
  const std::optional<Reply<Create>> again = successor().apply(scheduler_, id(1, 1), create(), {});
  EXPECT_EQ(teams(), 1);
  EXPECT_TRUE(again->value().object == first->value().object);
}

TEST_F(WriteApplierTest, AWriteThatItsMemberGaveUpOnIsDropped) {
  writes_.apply(scheduler_, id(2, 2), create(), {});
  EXPECT_FALSE(successor().apply(scheduler_, id(1, 1), create(), {}));
  EXPECT_EQ(teams(), 1);
}

TEST_F(WriteApplierTest, OnlyWritesUnderWayAreRemembered) {
  for (std::uint64_t serial = 2; serial <= 50; ++serial)
    writes_.apply(scheduler_, id(serial, serial - 1), create(), {});
  store::Batch batch;
  writes_.take_changes(batch);
  EXPECT_EQ(read_replicated(store::scan_of(batch.puts))->outcomes.at(kA).writes.size(), 2);
}

TEST_F(WriteApplierTest, ADryRunLeavesNothing) {
  Create request = create();
  request.dry_run = true;
  EXPECT_TRUE(writes_.apply(scheduler_, id(1, 1), request, {})->has_value());
  EXPECT_EQ(teams(), 0);
}

TEST_F(WriteApplierTest, APatchMayFollowADeletionInTheSameStep) {
  const auto cpus = [](std::int64_t count) {
    return sched::ResourceList{{sched::ResourceName("cpu"), sched::Quantity::from_units(count)}};
  };
  sched::Now now;
  const auto submit = [&](const char* name, std::int64_t count) {
    sched::VolcanoJob job{{sched::ObjectName(name)}};
    sched::PodSpec& pod = job.spec.roles.emplace_back(sched::Role{sched::RoleName("w"), 1}).pod.spec;
    pod.restart_policy = sched::RestartPolicy::kNever;
    pod.containers = {
        {.name = sched::ContainerName("c"), .command = {"true"}, .resources = {.requests = cpus(count)}}};
    return sched::ref_of(scheduler_.create(job, now).value());
  };
  scheduler_.node_heard({.name = sched::NodeName("a"), .capacity = cpus(2), .allocatable = cpus(2)}, {});
  submit("first", 1);
  const sched::Ref big = submit("big", 2);
  scheduler_.step(now);
  now.boot += std::chrono::seconds(11);
  const sched::Ref small = submit("small", 1);
  scheduler_.step(now);
  ASSERT_EQ(object_cast<sched::VolcanoJob>(*scheduler_.get(small)).status.state.reason, "ReservedForAnother");

  EXPECT_TRUE(writes_.apply(scheduler_, id(1, 0), Delete{big}, now)->has_value());
  const Patch patch{small, R"({"metadata": {"labels": {"a": "b"}}})"};
  EXPECT_TRUE(writes_.apply(scheduler_, id(2, 0), patch, now)->has_value());
}

class SessionsTest : public testing::Test {
 protected:
  bool arrives(std::uint64_t sequence, ToLeader::Body body, Duration at = {}) {
    return sessions_.accept(kB, {SessionId(5), Sequence(sequence), std::move(body)}, Instant(at));
  }

  std::vector<Frame> sent_;
  Sessions sessions_{kA, Duration(100), [this](MemberId, Frame frame) { sent_.push_back(std::move(frame)); }};
};

TEST_F(SessionsTest, ARepeatIsDroppedAndAGapEndsTheSession) {
  EXPECT_TRUE(arrives(1, Attach{}));
  EXPECT_FALSE(arrives(1, Attach{}));
  EXPECT_TRUE(arrives(2, Heartbeat{}));
  EXPECT_TRUE(sent_.empty());
  EXPECT_FALSE(arrives(4, Heartbeat{}));
  EXPECT_TRUE(std::holds_alternative<Detach>(sent_.at(0)));
  EXPECT_FALSE(arrives(3, Heartbeat{}));
}

TEST_F(SessionsTest, AssignmentUpdatesWaitForACompleteOne) {
  arrives(1, Attach{});
  sessions_.send_assignments(kB, {});
  EXPECT_TRUE(sent_.empty());
  sessions_.send_assignments(kB, {.complete = true});
  sessions_.send_assignments(kB, {});
  EXPECT_EQ(sent_.size(), 2);
}

TEST_F(SessionsTest, ASilentMemberIsReportedOnceAndTheLeaderNever) {
  sessions_.expect(kA, {});
  arrives(1, Attach{}, Duration(50));
  EXPECT_TRUE(sessions_.take_silent(Instant(Duration(149))).empty());
  EXPECT_EQ(sessions_.take_away(Instant(Duration(150))), std::vector{kB});
  EXPECT_EQ(sessions_.take_silent(Instant(Duration(150))), std::vector{kB});
  EXPECT_EQ(sessions_.next_timeout(), std::nullopt);
  EXPECT_EQ(sessions_.session_of(kB), std::nullopt);
}

TEST(ReadIndex, NeedsMostVotersToAnswerTheLatestRound) {
  const std::vector<store::RaftMember> raft_members{
      {kA, Role::kVoter}, {kB, Role::kVoter}, {kC, Role::kStandby}};
  std::vector<LeaderCheck> sent;
  ReadIndex read_index(kA, Term(4),
                       [&](MemberId, const Frame& frame) { sent.push_back(std::get<LeaderCheck>(frame)); });
  read_index.ask(raft_members);
  read_index.ask(raft_members);
  read_index.receive(kB, sent.at(0));
  read_index.receive(kC, sent.at(1));
  EXPECT_FALSE(read_index.confirmed(raft_members));
  read_index.receive(kB, sent.at(1));
  EXPECT_TRUE(read_index.confirmed(raft_members));
}

TEST(Members, AKeyMayJoinTwiceButANameHasOneKey) {
  const Authority authority = *make_authority();
  Members members(authority, {});
  const Join join{authority.secret, sched::NodeName("n2"), *make_key().and_then(public_part)};
  EXPECT_TRUE(members.admit(join));
  EXPECT_TRUE(members.admit(join));

  Join other = join;
  other.key = *make_key().and_then(public_part);
  EXPECT_EQ(members.admit(other).error().reason, sched::Reason::kAlreadyExists);
  other.name = sched::NodeName("n3");
  other.secret = {};
  EXPECT_EQ(members.admit(other).error().reason, sched::Reason::kForbidden);
  EXPECT_EQ(members.all().size(), 1);
}

TEST(JoinToken, SurvivesPastingButNotCutting) {
  const JoinToken token{
      Fingerprint(std::string(64, 'a')), JoinSecret(std::string(32, '1')), {"fd00::1", 7420}};
  EXPECT_EQ(JoinToken::parse(" " + token.text() + "\r\n").value(), token);
  EXPECT_FALSE(JoinToken::parse(token.text().substr(1)));
  EXPECT_FALSE(JoinToken::parse(token.text().substr(0, 100)));
}

}  // namespace
}  // namespace picket::agent
