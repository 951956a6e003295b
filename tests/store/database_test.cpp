#include "store/database.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "store/replica.h"
#include "tests/store/disk.h"

namespace picket::store {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The -shm file is an index that any reader rebuilds.
std::map<std::string, std::string> files_in(const std::string& dir) {
  std::map<std::string, std::string> files;
  for (const auto& file : std::filesystem::directory_iterator(dir))
    if (file.path().extension() != ".db-shm")
      files[file.path().filename()] = (std::ostringstream() << std::ifstream(file.path()).rdbuf()).str();
  return files;
}

void expect_refused_untouched(const std::string& dir, const std::string& reason) {
  const auto before = files_in(dir);
  EXPECT_THAT(refusal(Database::open(dir)), HasSubstr(reason));
  EXPECT_TRUE(files_in(dir) == before);
  EXPECT_THAT(refusal(RecordReader::open(dir)), HasSubstr(reason));
}

std::vector<Record> read_all(RecordReader& reader) {
  std::vector<Record> records;
  for (std::optional<Key> from(std::in_place); from;)
    from = must(reader.read_page(*from, 1, [&](Record record) { records.push_back(std::move(record)); }));
  return records;
}

TEST(Database, IsPrivateVersionedAndInWalMode) {
  const ScratchDir parent;
  const std::string dir = parent.path() + "/new";
  const auto database = must(Database::open(dir));
  for (const char* name : {"/picket.db", "/picket.db-wal", "/picket.db-shm"}) {
    struct stat status{};
    ASSERT_EQ(::stat((dir + name).c_str(), &status), 0) << name;
    EXPECT_EQ(status.st_mode & 0777U, 0600U) << name;
  }
  EXPECT_EQ(run_sql(dir, "PRAGMA journal_mode; PRAGMA user_version; PRAGMA application_id"),
            "wal\n1\n1885563764\n");
  EXPECT_EQ(run_sql(dir, "PRAGMA page_size"), "1024\n");
}

TEST(Database, KeepsLocalRecordsInKeyOrderAndApartFromReplicatedOnes) {
  const ScratchDir dir;
  const Record odd = record(std::string("b\0'\xff", 4), std::string("\0\xfe", 2));
  Record task = record("", "");
  task.task.emplace();
  {
    const auto database = must(Database::open(dir.path()));
    must(database->write_local({.puts = {odd, record("gone"), record("a", "old"), task}}));
    must(database->write_local(
        {.puts = {record("a", "new")}, .deletes = {record("a").key, record("gone").key}}));
  }
  const auto database = must(Database::open(dir.path()));
  EXPECT_THAT(must(database->local_records()), ElementsAre(task, record("a", "new"), odd));
  EXPECT_THAT(must(store::collect(database->records())), IsEmpty());
}

TEST(Database, ALocalWriteIsSyncedAndWholeOrAbsent) {
  DiskSpy disk;
  const ScratchDir dir;
  const auto database = must(Database::open(dir.path()));
  disk.syncs = 0;
  must(database->write_local(put("kept")));
  EXPECT_EQ(disk.syncs, 1);
  disk.fail_after = 0;
  EXPECT_THAT(refusal(database->write_local({.puts = {record("lost")}, .deletes = {record("kept").key}})),
              HasSubstr("picket.db: database or disk is full"));
  EXPECT_THAT(must(database->local_records()), ElementsAre(record("kept")));
}

TEST(Database, ShowsTasksToTheSqliteShellWhileOpen) {
  if (::access("/usr/bin/sqlite3", X_OK) != 0) GTEST_SKIP() << "sqlite3 is not installed";
  const ScratchDir dir;
  const auto database = must(Database::open(dir.path()));
  Record task = record("pod");
  task.task = {"lab", "train-0", "train", "n1", "Running", "since noon"};
  must(Replica::bootstrap(*database, MemberId(1), {.puts = {task, record("other")}}));

  FILE* shell = ::popen(("sqlite3 -header " + dir.path() + "/picket.db 'select * from tasks'").c_str(), "r");
  ASSERT_NE(shell, nullptr);
  std::string shown(256, '\0');
  shown.resize(std::fread(shown.data(), 1, shown.size(), shell));
  EXPECT_EQ(::pclose(shell), 0);
  EXPECT_EQ(shown, "namespace|name|job|node|status|detail\nlab|train-0|train|n1|Running|since noon\n");
  // Had our POSIX locks been dropped, the shell would have deleted the write-ahead log as it left.
  EXPECT_EQ(::access((dir.path() + "/picket.db-wal").c_str(), F_OK), 0);
  EXPECT_THAT(read_all(*must(RecordReader::open(dir.path()))), ElementsAre(record("other"), task));
}

TEST(Database, RefusesASecondAgentUntilTheFirstIsKilled) {
  const ScratchDir dir;
  const pid_t first = ::fork();
  ASSERT_GE(first, 0);
  if (first == 0) {
    const auto database = Database::open(dir.path());
    if (database && (*database)->write_local(put("kept"))) ::raise(SIGSTOP);
    ::_exit(1);
  }
  int status = 0;
  ASSERT_EQ(::waitpid(first, &status, WUNTRACED), first);
  ASSERT_TRUE(WIFSTOPPED(status));
  const auto before = files_in(dir.path());
  EXPECT_EQ(refusal(Database::open(dir.path())), "another agent is using the data directory " + dir.path());
  EXPECT_TRUE(files_in(dir.path()) == before);

  ::kill(first, SIGKILL);
  ::waitpid(first, nullptr, 0);
  EXPECT_THAT(must(must(Database::open(dir.path()))->local_records()), ElementsAre(record("kept")));
}

TEST(Database, AProgramThatTheAgentStartedDoesNotHoldTheDirectory) {
  const ScratchDir dir;
  auto database = must(Database::open(dir.path()));
  FILE* child = ::popen("exec cat >/dev/null", "w");
  ASSERT_NE(child, nullptr);
  // More than a pipe holds, so the program is running by the time that this returns.
  const std::string input(2 << 20, 'x');
  EXPECT_EQ(std::fwrite(input.data(), 1, input.size(), child), input.size());
  database.reset();
  EXPECT_TRUE(Database::open(dir.path()));
  ::pclose(child);
}

TEST(Database, OpensACopyThatIsNotInWalMode) {
  const ScratchDir dir;
  const ScratchDir copy;
  must(must(Database::open(dir.path()))->write_local(put("kept")));
  run_sql(dir.path(), "VACUUM INTO '" + copy.path() + "/picket.db'");
  EXPECT_THAT(must(must(Database::open(copy.path()))->local_records()), ElementsAre(record("kept")));
}

TEST(Database, RefusesANewerFormat) {
  const ScratchDir dir;
  const ScratchDir crashed;
  {
    const auto database = must(Database::open(dir.path()));
    run_sql(dir.path(), "PRAGMA user_version = 3");
    copy_database(dir.path(), crashed.path());
  }
  expect_refused_untouched(dir.path(), "has format 3, and this picket reads up to format 2");
  expect_refused_untouched(crashed.path(), "has format 3");
}

TEST(Database, RefusesWhatIsNotItsOwn) {
  const ScratchDir foreign;
  run_sql(foreign.path(), "CREATE TABLE recipes (name)");
  expect_refused_untouched(foreign.path(), "picket.db is not a picket database");

  const ScratchDir text;
  std::ofstream(text.path() + "/picket.db") << std::string(200, 'x');
  expect_refused_untouched(text.path(), "picket.db is damaged: file is not a database");
  EXPECT_THAT(refusal(Database::open(text.path() + "/picket.db")), HasSubstr("Not a directory"));
}

}  // namespace
}  // namespace picket::store
