#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "store/sql.h"
#include "tests/store/group.h"

namespace picket::store {
namespace power_cut_test {

constexpr std::size_t kSector = 512;
constexpr std::size_t kCachePage = 4096;
constexpr ReplicaOptions kOftenCompacted{.self = kA, .compact_after = 4, .keep_trailing = 1};

enum class Unsynced : std::uint8_t { kLost, kKept, kSomeSectorsKept };

std::string contents_of(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

// Knows what each file held when it was last synced, and so what a power cut can leave of it.
// As on ext4, a sync that fails marks its pages clean: they stay in the cache, and no later sync stores them.
class Medium {
 public:
  Medium() {
    spy.on_written = [this](const std::string& path, std::size_t offset, std::size_t size) {
      for (std::size_t page = offset / kCachePage; page * kCachePage < offset + size; ++page) {
        dirty_[path].insert(page);
        dropped_[path].erase(page);
      }
    };
    spy.on_synced = [this](const std::string& path) {
      synced_[path] = without_dropped_pages(path);
      dirty_[path].clear();
    };
    spy.on_sync_failed = [this](const std::string& path) {
      dropped_[path].merge(std::exchange(dirty_[path], {}));
      if (!evicts) return;
      const std::string stored = without_dropped_pages(path);
      std::fstream(path) << stored;
    };
  }

  // Each way in which the power could fail now must leave a store that opens, and has these records.
  void expect_to_survive(const std::string& dir, const std::vector<Record>& acknowledged) {
    const auto on_attempt = std::exchange(spy.on_attempt, nullptr);
    const auto on_synced = std::exchange(spy.on_synced, nullptr);
    const auto on_sync = std::exchange(spy.on_sync, nullptr);
    const auto on_written = std::exchange(spy.on_written, nullptr);
    const int fail_after = std::exchange(spy.fail_after, -1);
    const int fail_sync_after = std::exchange(spy.fail_sync_after, -1);
    for (const Unsynced fate : {Unsynced::kLost, Unsynced::kKept, Unsynced::kSomeSectorsKept}) {
      const ScratchDir after;
      for (const char* name : {"/picket.db", "/picket.db-wal", "/picket.db-journal"})
        if (std::filesystem::exists(dir + name))
          std::ofstream(after.path() + name) << left_of(dir + name, fate);
      const Result<std::vector<Record>> found = reopen(after.path());
      EXPECT_TRUE(found) << refusal(found) << " at cut " << cuts;
      for (const Record& each : acknowledged)
        EXPECT_TRUE(found && std::ranges::count(*found, each) == 1) << each.key.name << " at cut " << cuts;
      ++cuts;
    }
    spy.on_attempt = on_attempt;
    spy.on_synced = on_synced;
    spy.on_sync = on_sync;
    spy.on_written = on_written;
    spy.fail_after = fail_after;
    spy.fail_sync_after = fail_sync_after;
  }

  DiskSpy spy;
  int cuts = 0;
  bool evicts = false;  // The cache lets go of those pages at once.

 private:
  std::string without_dropped_pages(const std::string& path) {
    std::string contents = contents_of(path);
    std::string old = synced_[path];
    old.resize(contents.size());
    for (const std::size_t page : dropped_[path]) {
      const std::size_t at = page * kCachePage;
      if (at < contents.size()) contents.replace(at, kCachePage, old, at, kCachePage);
    }
    return contents;
  }

  std::string left_of(const std::string& path, Unsynced fate) {
    if (fate == Unsynced::kLost) return synced_[path];
    std::string left = without_dropped_pages(path);
    if (fate == Unsynced::kKept) return left;
    std::string old = synced_[path];
    old.resize(left.size());
    for (std::size_t at = 0; at < left.size(); at += kSector)
      if (random_() % 16 == 0) left.replace(at, kSector, old, at, kSector);
    return left;
  }

  // Recovery applies the whole log, with no need of the other members.
  static Result<std::vector<Record>> reopen(const std::string& dir) {
    const auto database = PICKET_TRY(Database::open(dir));
    Replica replica(*database, kOftenCompacted, Instant());
    if (replica.view().applied)
      PICKET_TRY(replica.recover([](const auto&, const auto&) { return Batch(); }, Instant()));
    std::vector<Record> all = PICKET_TRY(store::collect(database->records()));
    const std::vector<Record> local = PICKET_TRY(database->local_records());
    all.insert(all.end(), local.begin(), local.end());
    return all;
  }

  std::map<std::string, std::string> synced_;
  std::map<std::string, std::set<std::size_t>> dirty_;
  std::map<std::string, std::set<std::size_t>> dropped_;
  std::mt19937 random_{1};
};

// Every kind of write that a lone agent makes, from its first start on. It carries on past a fault.
void live(const std::string& dir, std::vector<Record>& acknowledged) {
  Instant now;
  for (int start = 0; start < 2; ++start) {
    const auto database = Database::open(dir);
    if (!database || !Replica::bootstrap(**database, kA, put("first"))) continue;
    acknowledged.push_back(record("first"));
    Replica replica(**database, kOftenCompacted, now);
    for (int i = 0; i < 4; ++i) {
      replica.tick(now += 2 * kTimeout);
      const std::string name = fmt::format("{}.{}", start, i);
      const Batch batch = put(name, std::string(i == 1 ? 6000 : 10, 'x'));
      if (replica.propose(replica.view().term, batch, now)) acknowledged.push_back(batch.puts.front());
      if (i % 2 == 0 && (*database)->write_local(put("local" + name)))
        acknowledged.push_back(record("local" + name));
    }
  }
}

TEST(PowerCut, AtEachWriteAndSyncOfALoneVoterLosesNothingAcknowledged) {
  Medium medium;
  const ScratchDir dir;
  std::vector<Record> acknowledged;
  medium.spy.on_attempt = [&](const std::string&) { medium.expect_to_survive(dir.path(), acknowledged); };
  live(dir.path(), acknowledged);
  medium.expect_to_survive(dir.path(), acknowledged);
  EXPECT_EQ(acknowledged.size(), 14U);
  EXPECT_GT(medium.cuts, 300);
}

TEST(PowerCut, AfterEachWriteAndSyncHasFailedInTurnLosesNothingAcknowledged) {
  int turn = 0;
  for (bool failed = true; failed && turn < 1000 && !HasFailure(); ++turn) {
    SCOPED_TRACE(turn);
    Medium medium;
    const ScratchDir dir;
    std::vector<Record> acknowledged;
    medium.spy.fail_after = turn;
    live(dir.path(), acknowledged);
    failed = medium.spy.fail_after < 0;
    EXPECT_GE(acknowledged.size(), 7U);
    medium.expect_to_survive(dir.path(), acknowledged);
  }
  EXPECT_GT(turn, 100);
  EXPECT_LT(turn, 1000);
}

// A reader keeps SQLite's index of the write-ahead log alive from one start to the next.
void fail_each_sync_in_turn(bool evicts, bool with_reader) {
  int turn = 0;
  for (bool failed = true; failed && turn < 100 && !testing::Test::HasFailure(); ++turn) {
    SCOPED_TRACE(fmt::format("sync {}", turn));
    Medium medium;
    medium.evicts = evicts;
    const ScratchDir dir;
    std::unique_ptr<sql::Connection> reader;
    if (with_reader) {
      must(Database::open(dir.path()));
      reader = must(sql::Connection::open(dir.path() + "/picket.db", sql::Access::kRead));
      must(reader->run("SELECT count(*) FROM records"));
    }
    std::vector<Record> acknowledged;
    medium.spy.fail_sync_after = turn;
    medium.spy.on_sync = [&] {
      if (medium.spy.fail_sync_after < 0) medium.expect_to_survive(dir.path(), acknowledged);
    };
    live(dir.path(), acknowledged);
    failed = medium.spy.fail_sync_after < 0;
    EXPECT_GE(acknowledged.size(), 7U);
    medium.expect_to_survive(dir.path(), acknowledged);
    medium.spy.on_sync = nullptr;
  }
  EXPECT_GT(turn, 15);
  EXPECT_LT(turn, 100);
}

TEST(FailedSync, AndThenAPowerCutLosesNothingAcknowledged) { fail_each_sync_in_turn(false, false); }
TEST(FailedSync, WhosePagesAreEvictedLosesNothingAcknowledged) { fail_each_sync_in_turn(true, false); }
TEST(FailedSync, BesideAReaderLosesNothingAcknowledged) { fail_each_sync_in_turn(false, true); }
TEST(FailedSync, BesideAReaderAndEvictedLosesNothingAcknowledged) { fail_each_sync_in_turn(true, true); }

// The commit itself succeeds, and SQLite's own automatic checkpoint would report the fault to nobody.
TEST(FailedSync, OfACheckpointEndsAllWriting) {
  DiskSpy disk;
  const ScratchDir dir;
  const auto database = must(Database::open(dir.path()));
  must(database->write_local(put("small")));
  disk.fail_sync_after = 1;
  must(database->write_local(put("large", std::string(4 << 20, 'x'))));
  ASSERT_LT(disk.fail_sync_after, 0);
  EXPECT_FALSE(database->write_local(put("later")));
}

// With two voters, what is acknowledged is on both disks. The second starts from a snapshot.
TEST(PowerCut, AtEachWriteAndSyncOfAPairLosesNothingAcknowledged) {
  Medium medium;
  Group group(2, 1, kOftenCompacted);
  std::map<MemberId, std::vector<Record>> acknowledged;
  medium.spy.on_attempt = [&](const std::string& path) {
    const MemberId writer = path.starts_with(group.dir(kA)) ? kA : kB;
    medium.expect_to_survive(group.dir(writer), acknowledged[writer]);
  };
  group.raft_member(kA, kB, Role::kVoter);
  for (int i = 0; i < 5; ++i) {
    group.write(kA, put(std::to_string(i)));
    for (const MemberId member : {kA, kB}) {
      acknowledged[member].push_back(record(std::to_string(i)));
      medium.expect_to_survive(group.dir(member), acknowledged[member]);
      // The write-ahead log then starts over, on top of its old frames.
      if (i == 2) run_sql(group.dir(member), "PRAGMA wal_checkpoint");
    }
  }
  medium.spy.on_attempt = nullptr;
  EXPECT_GT(medium.cuts, 300);
}

}  // namespace power_cut_test
}  // namespace picket::store
