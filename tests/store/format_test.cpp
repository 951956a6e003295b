#include "store/format.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "store/archive.h"
#include "tests/store/group.h"

namespace picket::store {
namespace format_test {

constexpr Format kSecond{2};

std::string version_in(const std::string& dir) { return run_sql(dir, "PRAGMA user_version"); }

TEST(Format, AFileIsMarkedAsSoonAsItsLogHoldsTheNewFormat) {
  Group group(3, 3);
  group.write(kA, put("old"));
  EXPECT_EQ(version_in(group.dir(kA)), "1\n");

  group.cut_off = {kB, kC};
  group.propose(kA, {.puts = {format_record(kSecond)}});
  EXPECT_EQ(format_of(group.records(kA)), kFirstFormat);
  EXPECT_EQ(version_in(group.dir(kA)), "2\n");
  EXPECT_EQ(version_in(group.dir(kB)), "1\n");

  group.cut_off.clear();
  ASSERT_TRUE(group.run_until([&] { return format_of(group.records(kB)) == kSecond; }));
  EXPECT_EQ(version_in(group.dir(kB)), "2\n");
}

TEST(Format, ASnapshotMarksTheFileOfANewReplica) {
  Group group(2, 1, {.compact_after = 4, .keep_trailing = 1});
  group.write(kA, {.puts = {format_record(kSecond)}});
  for (int i = 0; i < 10; ++i) group.write(kA, put("later"));
  EXPECT_EQ(version_in(group.dir(kB)), "1\n");
  group.raft_member(kA, kB, Role::kStandby);
  ASSERT_TRUE(group.run_until([&] { return group.holds(kB, "later"); }));
  EXPECT_EQ(version_in(group.dir(kB)), "2\n");
}

TEST(Format, TheMarkComesWithTheRecordsAndGoesWithThem) {
  DiskSpy disk;
  const ScratchDir dir;
  auto database = must(Database::open(dir.path()));
  disk.fail_after = 0;
  EXPECT_FALSE(database->seed(scan_of({format_record(kSecond)})));
  EXPECT_EQ(database->format(), kFirstFormat);

  must(database->seed(scan_of({format_record(kSecond)})));
  EXPECT_EQ(database->format(), kSecond);
  database.reset();
  database = must(Database::open(dir.path()));
  EXPECT_EQ(database->format(), kSecond);

  must(database->start_over({}));
  EXPECT_EQ(database->format(), kFirstFormat);
  EXPECT_EQ(version_in(dir.path()), "1\n");
}

TEST(Format, AnArchiveStatesTheFormatOfItsRecords) {
  EXPECT_THAT(pack({record("a")}), testing::StartsWith("picket records 1 "));
  const std::vector<Record> records{format_record(kSecond), record("a")};
  std::string archive = pack(records);
  EXPECT_THAT(archive, testing::StartsWith("picket records 2 "));
  EXPECT_EQ(must(unpack(archive)), records);
  archive[archive.find('2')] = '1';
  EXPECT_THAT(refusal(unpack(archive)), testing::HasSubstr("damaged"));
}

}  // namespace format_test
}  // namespace picket::store
