#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "store/archive.h"
#include "store/sql.h"
#include "tests/store/group.h"

namespace picket::store {
namespace recovery_test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string bytes_in(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

void recover(Group& group, MemberId survivor) {
  must(group[survivor].recover([](const auto&, const auto&) { return put("recovered"); }, group.now));
}

TEST(Recovery, KeepsAWriteThatTheSurvivorNeverSawCommitted) {
  Group group(3, 3);
  group.write(kA, put("acknowledged"));
  ASSERT_FALSE(group.holds(kB, "acknowledged"));
  group.cut_off = {kA, kC};
  recover(group, kB);
  group.restart(kB);
  group.write(kB, put("later"));
  EXPECT_EQ(raft_members_of(group.view(kB)), "2v");
  EXPECT_THAT(group.records(kB),
              ElementsAre(record("acknowledged"), record("first"), record("later"), record("recovered")));
}

TEST(Recovery, ThatIsCalledOffChangesNothing) {
  Group group(4, 3);
  const View before = group.view(kB);
  const auto call_off = [](const auto&, const auto&) -> Result<Batch> { return fail("called off"); };
  EXPECT_EQ(refusal(group[kB].recover(call_off, group.now)), "called off");
  EXPECT_EQ(group.view(kB), before);
  EXPECT_THAT(refusal(group[kD].recover(call_off, group.now)), HasSubstr("no copy"));
}

TEST(Recovery, DeposesTwoOldVotersThatComeBackTogether) {
  Group group(3, 3);
  group.cut_off = {kC};
  for (int i = 0; i < 9; ++i) group.write(kA, put("lost" + std::to_string(i)));
  recover(group, kC);
  const Term term = group.view(kC).term;
  group.cut_off = {};
  for (int round = 0; round < 2; ++round) {
    group.run_for(10 * kTimeout);
    for (const MemberId old : {kA, kB}) {
      EXPECT_FALSE(group.view(old).leader);
      EXPECT_THAT(group.view(old).raft_members, IsEmpty());
      group.restart(old);
    }
  }
  EXPECT_EQ(group.view(kC).term, term);
  EXPECT_THAT(group.records(kC), ElementsAre(record("first"), record("recovered")));
}

TEST(Recovery, TakesFromAStandbyTheWritesThatWereLost) {
  Group group(4, 3);
  group.raft_member(kA, kD, Role::kStandby);
  group.cut_off = {kC};
  for (int i = 0; i < 9; ++i) group.write(kA, put("lost" + std::to_string(i)));
  ASSERT_TRUE(group.run_until([&] { return group.holds(kD, "lost8"); }));
  group.cut_off = {kA, kB};
  recover(group, kC);
  group.raft_member(kC, kD, Role::kStandby);
  ASSERT_TRUE(group.run_until([&] { return group.holds(kD, "recovered"); }));
  EXPECT_EQ(group.records(kD), group.records(kC));
}

TEST(Recovery, OnTwoSurvivorsLeavesOneOnceTheyMeet) {
  Group group(3, 3);
  for (const MemberId survivor : {kB, kC}) recover(group, survivor);
  must(group[kB].assign(kC, Role::kStandby, group.now));
  group.run_for(5 * kTimeout);
  EXPECT_NE(group.view(kB).serving, group.view(kC).serving);
}

// One record is only in the log, and one only in each table. All is in the main file.
void make_closed_database(const std::string& dir) {
  const auto database = must(Database::open(dir, {.mirrored = {record("").key.kind}}));
  must(database->write_local(put("own", "in local_records")));
  must(Replica::bootstrap(*database, kA, put("first", "in records")));
  Replica replica(*database, {.self = kA}, Instant());
  must(replica.propose(replica.view().term, put("gone", "in raft_log"), Instant()));
  must(replica.propose(replica.view().term, {.deletes = {record("gone").key}}, Instant()));
}

TEST(Damage, OfEachKindIsFoundAtTheStartAndLeftAsItIs) {
  const auto flip_in = [](const char* text) {
    return [=](std::string& file) { file.at(file.find(text)) ^= 1; };
  };
  const std::vector<std::function<void(std::string&)>> harms = {
      flip_in("SQLite format"),
      flip_in("pckt"),
      flip_in("in records"),
      flip_in("in local_records"),
      flip_in("in raft_log"),
      [](std::string& file) { file.replace(4096, 4096, 4096, '\0'); },
      [](std::string& file) { file.resize(file.size() - 4096); },
      [](std::string& file) { file.clear(); },
  };
  for (std::size_t i = 0; i < harms.size(); ++i) {
    SCOPED_TRACE(i);
    const ScratchDir dir;
    make_closed_database(dir.path());
    std::string file = bytes_in(dir.path() + "/picket.db");
    harms[i](file);
    std::ofstream(dir.path() + "/picket.db") << file;

    const auto refused = Database::open(dir.path());
    ASSERT_THAT(refusal(refused), HasSubstr("picket.db is damaged"));
    EXPECT_EQ(refused.error().code, EUCLEAN);
    EXPECT_TRUE(bytes_in(must(Database::set_aside(dir.path())) + "/picket.db") == file);
    EXPECT_THAT(must(store::collect(must(Database::open(dir.path()))->records())), IsEmpty());
    EXPECT_THAT(must(read_mirror(dir.path())), ElementsAre(record("own", "in local_records")));
    EXPECT_EQ(must(Database::set_aside(dir.path())), dir.path() + "/set-aside-2");
  }
}

TEST(Damage, AGapInTheLogIsFoundAtTheStart) {
  const ScratchDir dir;
  make_closed_database(dir.path());
  run_sql(dir.path(), "DELETE FROM raft_log WHERE log_index = 4");
  EXPECT_THAT(refusal(Database::open(dir.path())), HasSubstr("is damaged: log entry"));
}

TEST(Damage, AColumnThatDisagreesWithItsEntryIsFoundAtTheStart) {
  for (const std::string change : {"term = term + 1", "is_roster = 1 - is_roster"}) {
    const ScratchDir dir;
    make_closed_database(dir.path());
    run_sql(dir.path(), "UPDATE raft_log SET " + change + " WHERE log_index = 4");
    EXPECT_THAT(refusal(Database::open(dir.path())), HasSubstr("is damaged: log entry")) << change;
  }
}

TEST(Damage, AChangedVoteIsFoundAtTheStart) {
  const ScratchDir dir;
  make_closed_database(dir.path());
  run_sql(dir.path(), "UPDATE raft_state SET voted_for = 0");
  EXPECT_THAT(refusal(Database::open(dir.path())), HasSubstr("is damaged: the row of raft_state"));
}

TEST(Damage, FoundLaterEndsAllWriting) {
  const ScratchDir dir;
  make_closed_database(dir.path());
  auto database = must(Database::open(dir.path()));
  run_sql(dir.path(), "UPDATE records SET body = 'garbled'");
  const std::string before = bytes_in(dir.path() + "/picket.db") + bytes_in(dir.path() + "/picket.db-wal");
  EXPECT_FALSE(database->fatal_fault());
  EXPECT_THAT(refusal(store::collect(database->records())), HasSubstr("a row of records fails its checksum"));
  EXPECT_TRUE(database->fatal_fault());
  EXPECT_THAT(refusal(database->write_local(put("more"))), HasSubstr("is damaged"));
  database.reset();
  EXPECT_TRUE(bytes_in(dir.path() + "/picket.db") + bytes_in(dir.path() + "/picket.db-wal") == before);
}

TEST(Mirror, FollowsTheMirroredRecordsOnly) {
  const ScratchDir dir;
  const Record key{{RecordKind("Key"), ""}, "secret"};
  const auto database = must(Database::open(dir.path(), {.mirrored = {key.key.kind}}));
  must(database->write_local({.puts = {key, record("other")}}));
  EXPECT_THAT(must(read_mirror(dir.path())), ElementsAre(key));
  must(database->write_local({.deletes = {key.key}}));
  EXPECT_FALSE(std::filesystem::exists(dir.path() + "/picket.db-spare"));
}

TEST(Shortage, LastsWhileAReaderHoldsBackTheWriteAheadLog) {
  const ScratchDir dir;
  const auto database = must(Database::open(dir.path(), {.disk_reserve = true}));
  if (const auto shortage = database->shortage()) GTEST_SKIP() << *shortage;
  auto reader = must(sql::Connection::open(dir.path() + "/picket.db", sql::Access::kRead));
  must(reader->script("BEGIN; SELECT * FROM records"));
  for (char i = 0; i < 40 && !database->shortage(); ++i)
    must(database->write_local(put("same", std::string(1 << 20, i))));
  EXPECT_THAT(database->shortage().value_or(""), HasSubstr("picket.db-wal is full"));
  reader.reset();
  EXPECT_EQ(database->shortage(), std::nullopt);
  must(database->write_local(put("same")));
  EXPECT_LT(std::filesystem::file_size(dir.path() + "/picket.db-wal"), 5U << 20);
}

TEST(Archive, RefusesEveryCutAndEveryFlippedBit) {
  Record task = record("task", std::string("\0\n\xff", 3));
  task.task = {"lab", "train-0", "train", "n1", "Running", ""};
  const std::string archive = pack({task, record("other")});
  EXPECT_THAT(must(unpack(archive)), ElementsAre(task, record("other")));
  for (std::size_t at = 0; at < archive.size(); ++at) {
    EXPECT_FALSE(unpack(archive.substr(0, at))) << at;
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = archive;
      flipped[at] = static_cast<char>(flipped[at] ^ (1 << bit));
      EXPECT_FALSE(unpack(flipped)) << at;
    }
  }
  EXPECT_THAT(refusal(unpack("picket records 3 0\n")), HasSubstr("newer format"));
  EXPECT_THAT(refusal(read_archive("/dev/zero")), HasSubstr("is not a file that `picket backup` wrote"));
}

}  // namespace recovery_test
}  // namespace picket::store
