#include "store/replica.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <random>

#include "tests/store/group.h"

namespace picket::store {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr ReplicaOptions kShortLog{.compact_after = 8, .keep_trailing = 2};

void write_many(Group& group, int count) {
  for (int i = 0; i < count; ++i) group.write(kA, put("n" + std::to_string(i)));
}

TEST(LoneVoter, ServesAtOnceAndRestsWithoutAWakeUp) {
  Group group(1, 1);
  EXPECT_TRUE(group.view(kA).serving);
  const Index index = group.propose(kA, {.puts = {record("second")}, .deletes = {record("first").key}});
  EXPECT_EQ(group.view(kA).applied, index);
  EXPECT_THAT(group.records(kA), ElementsAre(record("second")));
  EXPECT_EQ(group[kA].wake_at(), std::nullopt);
  EXPECT_THAT(group[kA].take_messages(), IsEmpty());
}

TEST(LoneVoter, IsBootstrappedOnlyOnce) {
  const ScratchDir dir;
  const auto database = must(Database::open(dir.path()));
  must(Replica::bootstrap(*database, kA, put("first")));
  must(Replica::bootstrap(*database, kB, put("again")));
  EXPECT_THAT(must(store::collect(database->records())), ElementsAre(record("first")));
  EXPECT_EQ(raft_members_of(Replica(*database, {.self = kA}, Instant()).view()), "1v");
}

TEST(LoneVoter, KeepsLeadingWhenItAddsAVoterAfterALongRest) {
  Group group(2, 1);
  const Term term = group.view(kA).term;
  group.run_for(10 * kTimeout);
  must(group[kA].assign(kB, Role::kVoter, group.now));
  group[kA].tick(group.now);
  ASSERT_TRUE(group.run_until([&] { return raft_members_of(group.view(kB)) == "1v 2v"; }));
  EXPECT_EQ(group.view(kA).term, term);
}

TEST(Replica, ReopensWithoutLosingOrReapplying) {
  Group group(3, 3, kShortLog);
  write_many(group, 11);
  group.run_for(kTimeout);
  // A mark that applying the newest entry again would wipe out.
  run_sql(group.dir(kB), "UPDATE records SET task_namespace = 'marked' WHERE name = 'n10'");
  const View before = group.view(kB);
  const std::vector<Record> records = group.records(kB);
  for (const MemberId member : {kA, kB, kC}) group.restart(member);
  EXPECT_EQ(group.view(kB).applied, before.applied);
  EXPECT_EQ(raft_members_of(group.view(kB)), "1v 2v 3v");
  ASSERT_TRUE(group.run_until([&] { return group.view(kB).applied > before.applied; }));
  EXPECT_EQ(group.records(kB), records);
}

TEST(Replica, RefusesWithAReason) {
  Group group(4, 3);
  const Term term = group.view(kA).term;
  EXPECT_THAT(refusal(group[kB].propose(term, put("x"), group.now)), HasSubstr("not the leader"));
  EXPECT_THAT(refusal(group[kD].assign(kB, std::nullopt, group.now)), HasSubstr("not the leader"));
  EXPECT_THAT(refusal(group[kA].propose(Term(1), put("x"), group.now)), HasSubstr("term 1 is over"));
  EXPECT_THAT(refusal(group[kA].hand_over(kD, group.now)), HasSubstr("not another voter"));
  EXPECT_THAT(refusal(group[kA].assign(MemberId(), Role::kStandby, group.now)), HasSubstr("cannot be 0"));
  must(group[kA].assign(kD, Role::kStandby, group.now));
  EXPECT_THAT(refusal(group[kA].assign(kD, Role::kVoter, group.now)), HasSubstr("yet to commit"));
  group.run_for(kTimeout);
  EXPECT_EQ(raft_members_of(group.view(kD)), "1v 2v 3v 4s");
  EXPECT_FALSE(group.holds(kA, "x"));
}

Batch of_three_entries() {
  Batch batch{.deletes = {record("first").key}};
  for (const char* name : {"x", "y", "z"})
    batch.puts.push_back(put(name, std::string(700'000, 'x')).puts.at(0));
  return batch;
}

TEST(Replica, CommitsABatchThatIsLargerThanAnEntry) {
  Group group(3, 3);
  const Index before = group.view(kA).applied;
  group.write(kA, of_three_entries());
  group.run_for(kTimeout);
  EXPECT_EQ(group.view(kB).applied, Index(before.value + 3));
  EXPECT_TRUE(group.records(kB) == of_three_entries().puts);
}

TEST(Replica, DropsABatchWhoseLastEntryWasLostWithItsLeader) {
  Group group(3, 3);
  bool a_part_arrived = false;
  group.loses = [&](const Packet& packet) {
    const auto& entries = packet.message.append().entries();
    if (entries.empty()) return false;
    a_part_arrived |= entries.rbegin()->partial();
    return entries.rbegin()->parts_before() > 0;
  };
  group.propose(kA, of_three_entries());
  group.run_for(2 * kHeartbeat);
  ASSERT_TRUE(a_part_arrived);
  group.cut_off = {kA};
  ASSERT_TRUE(group.run_until([&] { return group.leader() > kA; }));
  group.cut_off = {};
  group.write(group.leader(), put("later"));
  group.run_for(kTimeout);
  for (const MemberId member : {kA, kB, kC})
    EXPECT_THAT(group.records(member), ElementsAre(record("first"), record("later")));
}

TEST(Replica, GrowsToThreeVotersThatOutliveTheFounder) {
  Group group(3, 3);
  group.write(kA, put("kept"));
  group.cut_off = {kA};
  ASSERT_TRUE(group.run_until([&] { return group.leader() > kA; }));
  const MemberId leader = group.leader();
  EXPECT_EQ(raft_members_of(group.view(leader)), "1v 2v 3v");
  group.write(leader, put("later"));
  EXPECT_THAT(group.records(leader), ElementsAre(record("first"), record("kept"), record("later")));
}

TEST(Replica, AcknowledgesNothingWithoutAQuorumOfVoters) {
  Group group(4, 3);
  group.raft_member(kA, kD, Role::kStandby);
  group.cut_off = {kB, kC};
  const Index index = group.propose(kA, put("doomed"));
  group.run_for(3 * kTimeout);
  EXPECT_LT(group.view(kA).applied, index);
  EXPECT_FALSE(group.view(kA).serving);

  group.cut_off = {kA, kD};
  ASSERT_TRUE(group.run_until([&] { return group.leader() > kA; }));
  group.write(group.leader(), put("later"));
  group.cut_off = {};
  for (const MemberId member : {kA, kD}) {
    EXPECT_TRUE(group.run_until([&] { return group.holds(member, "later"); }));
    EXPECT_FALSE(group.holds(member, "doomed"));
  }
}

TEST(Replica, HandsOverWithoutWaitingEvenToAVoterJustPromoted) {
  Group group(3, 2);
  group.raft_member(kA, kC, Role::kStandby);
  group.raft_member(kA, kC, Role::kVoter);
  must(group[kA].hand_over(kC, group.now));
  EXPECT_THAT(refusal(group[kA].propose(group.view(kA).term, put("x"), group.now)),
              HasSubstr("handing over"));
  group.deliver();
  EXPECT_EQ(group.leader(), kC);
  EXPECT_EQ(group.view(kA).leader, kC);
}

TEST(Replica, ServesAgainAfterAHandOverThatFails) {
  Group group(3, 3);
  group.cut_off = {kC};
  must(group[kA].hand_over(kC, group.now));
  group.run_for(kTimeout + kHeartbeat);
  group.write(kA, put("later"));
  EXPECT_FALSE(group.view(kA).raft_members.back().caught_up);
}

TEST(Replica, CommitsWithoutWaitingForAHeartbeatWhileAVoterIsDown) {
  Group group(3, 3);
  group.cut_off = {kC};
  for (int pause = 10; pause < 700; pause += 30) {
    group.run_for(Duration(pause));
    const Index index = group.propose(kA, put("x"));
    group.deliver();
    ASSERT_EQ(group.view(kA).applied, index) << pause;
  }
}

TEST(Replica, CatchesUpALaggardWithOneSnapshotOverASlowLink) {
  Group group(3, 3, kShortLog);
  group.cut_off = {kC};
  group.write(kA, {.deletes = {record("first").key}});
  write_many(group, 20);
  std::vector<Packet> snapshots;
  group.loses = [&](const Packet& packet) {
    if (packet.message.has_snapshot()) snapshots.push_back(packet);
    return packet.message.has_snapshot();
  };
  group.cut_off = {};
  ASSERT_TRUE(group.run_until([&] { return !snapshots.empty(); }));
  group.run_for(kTimeout + kHeartbeat);
  group.tell(kA, kC, snapshots.front().message);
  group.write(kA, put("later"));
  group.run_for(3 * kTimeout);
  EXPECT_EQ(snapshots.size(), 1U);
  group.restart(kC);
  EXPECT_EQ(group.records(kC), group.records(kA));
}

TEST(Replica, SendsALostSnapshotAgain) {
  Group group(2, 1);
  int snapshots = 0;
  group.loses = [&](const Packet& packet) { return packet.message.has_snapshot() && ++snapshots == 1; };
  group.raft_member(kA, kB, Role::kStandby);
  EXPECT_FALSE(group.view(kA).raft_members.back().caught_up);
  EXPECT_TRUE(group.run_until([&] { return group.holds(kB, "first"); }));
  EXPECT_EQ(snapshots, 2);
}

TEST(Replica, AddsAgainAMemberThatWasRemoved) {
  for (const int missed : {1, 20}) {
    Group group(3, 3, kShortLog);
    const Term term = group.view(kA).term;
    group.raft_member(kA, kB, std::nullopt);
    write_many(group, missed);
    group.run_for(5 * kTimeout);
    group.raft_member(kA, kB, Role::kStandby);
    group.raft_member(kA, kB, Role::kVoter);
    group.cut_off = {kC};
    group.write(kA, put("later"));
    group.run_for(kTimeout);
    EXPECT_EQ(group.records(kB), group.records(kA));
    EXPECT_EQ(raft_members_of(group.view(kB)), "1v 3v 2v");
    EXPECT_EQ(group.view(kB).term, term);
  }
}

TEST(Replica, BoundsTheBytesOfAnAppend) {
  Group group(3, 3);
  group.cut_off = {kC};
  for (int i = 0; i < 8; ++i) group.write(kA, put(std::to_string(i), std::string(kAppendBytesMax / 3, 'x')));
  group.write(kA, put("huge", std::string(kAppendBytesMax + 1, 'x')));
  int most_entries = 0;
  group.loses = [&](const Packet& packet) {
    most_entries = std::max(most_entries, packet.message.append().entries_size());
    return false;
  };
  group.cut_off = {};
  EXPECT_TRUE(group.run_until([&] { return group.holds(kC, "huge"); }));
  EXPECT_EQ(most_entries, 2);
}

TEST(Disk, TakesOneSyncAnEntryOnEachMemberAndNothingWhenIdle) {
  for (const unsigned size : {1U, 3U}) {
    DiskSpy disk;
    Group group(size, size);
    disk.syncs = 0;
    write_many(group, 10);
    group.run_for(kHeartbeat);
    EXPECT_TRUE(group.holds(MemberId(size), "n9"));
    EXPECT_EQ(disk.syncs, 10 * size);
    disk.writes = disk.syncs = 0;
    group.run_for(10 * kTimeout);
    EXPECT_EQ(disk.writes + disk.syncs, 0);
  }
}

TEST(Disk, StaysBounded) {
  Group group(1, 1, kShortLog);
  for (int i = 0; i < 400; ++i) group.write(kA, put("same", std::string(32 << 10, static_cast<char>(i))));
  EXPECT_LT(std::stoi(run_sql(group.dir(kA), "SELECT count(*) FROM raft_log")), 8);
  for (const char* name : {"/picket.db", "/picket.db-wal"}) {
    struct stat status{};
    ASSERT_EQ(::stat((group.dir(kA) + name).c_str(), &status), 0);
    EXPECT_LT(status.st_size, 5 << 20) << name;
  }
}

TEST(Disk, TheLogIsBoundedInBytesToo) {
  constexpr int kLimit = 256 << 10;
  Group group(3, 3, {.compact_after_bytes = kLimit});
  group.cut_off = {kC};
  for (int i = 0; i < 60; ++i) {
    group.write(kA, put("same", std::string(i % 20 == 0 ? 100 << 10 : 20 << 10, static_cast<char>(i))));
    ASSERT_LT(std::stoi(run_sql(group.dir(kA), "SELECT sum(length(entry)) FROM raft_log")), kLimit);
    if (i == 30) group.restart(kB);
  }
  group.cut_off = {};
  EXPECT_TRUE(group.run_until([&] { return group.records(kC) == group.records(kA); }));
}

TEST(Disk, TheLogReplaysWhatAPowerCutTookFromTheRecords) {
  DiskSpy disk;
  const ScratchDir as_synced;
  Group group(2, 2);
  disk.on_sync = [&] { copy_database(group.dir(kA), as_synced.path()); };
  const Index index = group.propose(kA, put("acknowledged"));
  disk.on_sync = nullptr;
  group.deliver();
  ASSERT_EQ(group.view(kA).applied, index);

  group.restart(kA, as_synced.path());
  ASSERT_FALSE(group.holds(kA, "acknowledged"));
  EXPECT_TRUE(group.run_until([&] { return group.holds(kA, "acknowledged"); }));
}

TEST(Disk, AFaultFailsTheWriteAndTheReplicaReloads) {
  DiskSpy disk;
  Group group(1, 1);
  disk.fail_after = 0;
  EXPECT_THAT(refusal(group[kA].propose(group.view(kA).term, put("x"), group.now)),
              HasSubstr("disk is full"));
  EXPECT_FALSE(group.view(kA).serving);
  EXPECT_THAT(refusal(group[kA].propose(group.view(kA).term, put("x"), group.now)), HasSubstr("reloading"));
  disk.fail_after = 0;
  ASSERT_TRUE(group.run_until([&] { return group.view(kA).serving; }));
  group.write(kA, put("later"));
  EXPECT_THAT(group.records(kA), ElementsAre(record("first"), record("later")));
}

TEST(Disk, EachWriteAndSyncMayFailInTurn) {
  DiskSpy disk;
  int turn = 0;
  for (bool failed = true; failed && turn < 500; ++turn) {
    Group group(3, 2, {.compact_after = 3, .keep_trailing = 1});
    disk.fail_after = turn;
    const Term term = group.view(kA).term;
    const Result<Index> index = group[kA].propose(term, put("x"), group.now);
    group[kA].assign(kC, Role::kStandby, group.now);
    group.run_for(2 * kHeartbeat);
    const View view = group.view(kA);
    const bool acknowledged = index && view.serving && view.term == term && view.applied >= *index;
    failed = std::exchange(disk.fail_after, -1) < 0;
    for (const MemberId member : {kA, kB, kC}) {
      if (group.must_reopen(member)) group.restart(member);
    }

    group.run_for(5 * kTimeout);
    ASSERT_TRUE(group.run_until([&] { return bool(group.leader()); })) << turn;
    must(group[group.leader()].assign(kC, Role::kStandby, group.now));
    group.write(group.leader(), put("later"));
    for (const MemberId member : {kA, kB, kC}) {
      ASSERT_TRUE(group.run_until([&] { return group.holds(member, "later"); })) << turn;
      EXPECT_EQ(group.records(member), group.records(kA)) << turn;
    }
    EXPECT_TRUE(!acknowledged || group.holds(kA, "x")) << turn;
  }
  EXPECT_THAT(turn, testing::AllOf(testing::Gt(20), testing::Lt(500)));
}

TEST(Malformed, MessagesAreDropped) {
  Group group(3, 3);
  const View before = group.view(kB);
  const pb::Message sound = heartbeat(before.term, before.applied, before.term);
  const auto with_configuration = [&](std::initializer_list<std::pair<unsigned, bool>> raft_members) {
    pb::Message message = sound;
    pb::Entry& entry = *message.mutable_append()->add_entries();
    entry.set_term(before.term.value);
    for (const auto& [member, voter] : raft_members) {
      pb::RaftMember& raft_member = *entry.mutable_configuration()->add_raft_members();
      raft_member.set_member(member);
      raft_member.set_voter(voter);
    }
    return message;
  };
  pb::Message from_the_future = with_configuration({{1, true}});
  from_the_future.mutable_append()->mutable_entries(0)->set_term(before.term.value + 1);
  pb::Message bare_snapshot = sound;
  bare_snapshot.mutable_snapshot();

  for (const pb::Message& message :
       {pb::Message(), with_configuration({}), with_configuration({{0, true}}),
        with_configuration({{1, true}, {1, true}}), with_configuration({{1, false}}), from_the_future,
        bare_snapshot, heartbeat(before.term, Index(), Term()),
        heartbeat(Term(~0ULL), before.applied, before.term)})
    EXPECT_TRUE(group.tell(kA, kB, message).empty());
  EXPECT_TRUE(group.tell(MemberId(), kB, sound).empty());
  EXPECT_TRUE(group.tell(kB, kB, sound).empty());
  EXPECT_TRUE(group.tell(kB, kA, sound).empty());
  EXPECT_EQ(group.view(kB), before);
  EXPECT_EQ(group.tell(kA, kB, sound).size(), 1U);

  const Index index = group.propose(kA, put("x"));
  group.tell(kB, kA, append_result(before.term, Index(), index.next()));
  EXPECT_LT(group.view(kA).applied, index);
}

// The sanitizers are the judge. A garbled message that still parses may mislead a member, but must not crash
// it.
TEST(Malformed, GarbledTrafficCrashesNothing) {
  std::mt19937 random(1);
  int garbled = 0;
  for (int round = 0; round < 40; ++round) {
    Group group(4, 3, kShortLog);
    for (int step = 0; step < 150; ++step) {
      if (const MemberId leader = group.leader(); leader && step % 5 == 0) {
        group[leader].propose(group.view(leader).term, put("x"), group.now);
        if (step % 25 == 0) group[leader].assign(kD, step % 50 ? Role::kVoter : Role::kStandby, group.now);
        if (step % 40 == 0) group[leader].hand_over(kB, group.now);
      }
      group.now += Duration(30);
      group.tick();
      for (const Packet& packet : group.take_sent()) {
        std::string bytes = packet.message.SerializeAsString();
        if (random() % 8 == 0) {
          char& byte = bytes[random() % bytes.size()];
          byte = static_cast<char>(byte ^ (1 << random() % 8));
          ++garbled;
        }
        if (packet.to <= kD) group[packet.to].receive(packet.from, bytes, group.now);
      }
    }
  }
  EXPECT_GT(garbled, 400);
}

}  // namespace
}  // namespace picket::store
