#include <gmock/gmock.h>

#include "store/archive.h"
#include "store/format.h"
#include "tests/store/group.h"

namespace picket::store {
namespace snapshot_test {

constexpr std::size_t kChunkBytes = 4'000;
constexpr int kRecords = 100;

std::string name_at(int index) { return "n" + std::to_string(100 + index); }

// C has missed 100 KB of records, and the log that held them.
class Chunks : public testing::Test {
 protected:
  Chunks() {
    group_.write(kA, {.puts = {format_record(kNewestFormat)}});
    group_.cut_off = {kC};
    for (int i = 0; i < kRecords; ++i) group_.write(kA, put(name_at(i), std::string(1'000, 'x')));
    group_.loses = [this](const Packet& packet) {
      if (!packet.message.has_chunk() && !packet.message.has_snapshot()) return false;
      EXPECT_LT(packet.message.ByteSizeLong(), 2 * kChunkBytes);
      const bool lost = arrived_ >= link_fails_at_;
      arrived_ += lost ? 0 : 1;
      return lost;
    };
    group_.cut_off = {};
  }

  void send_half() {
    link_fails_at_ = 12;
    ASSERT_TRUE(group_.run_until([&] { return arrived_ == link_fails_at_; }));
    group_.run_for(10 * kTimeout);
    EXPECT_FALSE(group_.holds(kC, name_at(0))) << "a part of a snapshot is not shown";
  }

  void finish() {
    link_fails_at_ = INT_MAX;
    ASSERT_TRUE(group_.run_until([&] { return group_.holds(kC, name_at(kRecords - 1)); }));
    group_.run_for(kTimeout);
    EXPECT_EQ(group_.records(kC), group_.records(kA));
  }

  Group group_{3, 3, {.compact_after = 8, .keep_trailing = 2, .snapshot_chunk_bytes = kChunkBytes}};
  int link_fails_at_ = INT_MAX;
  int arrived_ = 0;
};

TEST_F(Chunks, GoOnFromWhereTheLinkFailed) {
  send_half();
  finish();
  EXPECT_LT(arrived_, 30);
}

TEST_F(Chunks, BringWhatChangedAfterItWasSent) {
  send_half();
  group_.write(kA, {.puts = {record(name_at(1), "changed"), record("a-new-one")},
                    .deletes = {record(name_at(0)).key}});
  for (int i = 0; i < 20; ++i) group_.write(kA, put("z", std::to_string(i)));
  finish();
  EXPECT_FALSE(group_.holds(kC, name_at(0)));
}

TEST_F(Chunks, StartAgainIfTheReceiverRestarts) {
  send_half();
  group_.restart(kC);
  finish();
}

TEST_F(Chunks, OfAnOldLeaderAreNotMixedWithTheNewOnes) {
  send_half();
  group_.write(kA, {.deletes = {record(name_at(0)).key}});
  group_[kA].hand_over(kB, group_.now);
  ASSERT_TRUE(group_.run_until([&] { return group_.leader() == kB; }));
  finish();
}

TEST(ArchiveStream, ShowsTheRecordsAsTheyWereAtItsStart) {
  Group group(1, 1);
  for (int i = 0; i < 8; ++i) group.write(kA, put(name_at(i), std::string(200'000, 'x')));
  std::vector<Record> expected = group.records(kA);
  std::erase(expected, record("first"));
  ArchiveStream stream(must(RecordReader::open(group.dir(kA))),
                       [](const Key& key) { return key.name == "first"; });
  std::string archive;
  for (int turn = 0; turn < 100 && !stream.has_ended(); ++turn) {
    const std::string piece = must(stream.next());
    EXPECT_LT(piece.size(), 500'000U);
    archive += piece;
    group.write(kA, put(name_at(turn), "changed"));
  }
  EXPECT_EQ(must(unpack(archive)), expected);
}

}  // namespace snapshot_test
}  // namespace picket::store
