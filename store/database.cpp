#include "store/database.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "store/raft_log.h"
#include "store/record_table.h"
#include "store/sql.h"

namespace picket::store {
namespace {

constexpr std::uint64_t kApplicationId = 0x70636b74;  // "pckt"
constexpr std::uint64_t kFormat = 1;

// The checkpoint syncs whatever a killed agent wrote and had yet to sync, before Raft can vouch for it.
// Debian's default for secure_delete would write every freed page again, as zeros.
constexpr const char* kSettings = R"(
  PRAGMA journal_mode = WAL;
  PRAGMA wal_autocheckpoint = 1000;
  PRAGMA journal_size_limit = 4194304;
  PRAGMA cache_size = -256;
  PRAGMA secure_delete = FAST;
  PRAGMA wal_checkpoint(PASSIVE))";

constexpr const char* kTasksView = R"(
  CREATE VIEW tasks (namespace, name, job, node, status, detail) AS
    SELECT task_namespace, task_name, task_job, task_node, task_status, task_detail
    FROM records WHERE task_name IS NOT NULL)";

std::string path_in(const std::string& data_dir) { return data_dir + "/picket.db"; }

enum class Contents : std::uint8_t { kBlank, kOurs };

Result<Contents> inspect(sql::Connection& connection, const std::string& path) {
  std::uint64_t application = 0;
  std::uint64_t format = 0;
  std::uint64_t objects = 0;
  PICKET_TRY(connection.query(
      "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version", {},
      [&](const sql::Row& row) {
        application = row.number(0);
        format = row.number(1);
        objects = row.number(2);
      }));
  if (application == 0 && format == 0 && objects == 0) return Contents::kBlank;
  if (application != kApplicationId || format == 0)
    return fail(fmt::format("{} is not a picket database; choose another data directory", printable(path)));
  if (format > kFormat)
    return fail(fmt::format("{} has format {}, and this picket reads up to format {}; run a newer picket",
                            printable(path), format, kFormat));
  return Contents::kOurs;
}

Result<> create_tables(sql::Connection& connection) {
  PICKET_TRY(RecordTable::replicated(connection).create());
  PICKET_TRY(RecordTable::local(connection).create());
  PICKET_TRY(RaftLog::create(connection));
  PICKET_TRY(connection.script(kTasksView));
  return connection.script(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, kFormat));
}

// SQLite would make the file readable by all; it gives its other files the mode of this one. A file that
// exists is left unopened, because closing any descriptor of it drops this process's POSIX locks.
Result<> create_private(const std::string& path) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0 && errno != EEXIST) return fail(Error::from_errno("creating " + printable(path)));
  if (file >= 0) ::close(file);
  return {};
}

}  // namespace

Result<std::unique_ptr<Database>> Database::open(const std::string& data_dir) {
  std::unique_ptr<Database> database(new Database);
  PICKET_TRY(database->hold(data_dir));
  PICKET_TRY(database->connect(path_in(data_dir)));
  return database;
}

Database::Database() = default;

Database::~Database() {
  connection_.reset();
  if (directory_ >= 0) ::close(directory_);
}

// The lock is on the directory, which SQLite never locks, and it leaves no file behind.
Result<> Database::hold(const std::string& data_dir) {
  const std::string name = "the data directory " + printable(data_dir);
  if (::mkdir(data_dir.c_str(), 0700) != 0 && errno != EEXIST)
    return fail(Error::from_errno("creating " + name));
  directory_ = ::open(data_dir.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (directory_ < 0) return fail(Error::from_errno("opening " + name));
  if (::flock(directory_, LOCK_EX | LOCK_NB) == 0) return {};
  if (errno == EWOULDBLOCK) return fail(Error{"another agent is using " + name, EWOULDBLOCK});
  return fail(Error::from_errno("locking " + name));
}

Result<> Database::connect(const std::string& path) {
  PICKET_TRY(create_private(path));
  connection_ = PICKET_TRY(sql::Connection::open(path, sql::Access::kWrite));

  // A database that we refuse keeps the write-ahead log it came with, and gains none.
  connection_->checkpoint_on_close(::access((path + "-wal").c_str(), F_OK) != 0);
  const Contents contents = PICKET_TRY(inspect(*connection_, path));
  connection_->checkpoint_on_close(true);

  PICKET_TRY(connection_->script(kSettings));
  if (contents == Contents::kOurs) return {};
  return connection_->transaction(sql::Sync::kNow, [&] { return create_tables(*connection_); });
}

Result<std::vector<Record>> Database::records() { return RecordTable::replicated(*connection_).read(); }

Result<std::vector<Record>> Database::local_records() { return RecordTable::local(*connection_).read(); }

Result<> Database::write_local(const Batch& batch) {
  if (batch.empty()) return {};
  return connection_->transaction(sql::Sync::kNow,
                                  [&] { return RecordTable::local(*connection_).apply(encode(batch)); });
}

Result<std::vector<Record>> read_records(const std::string& data_dir) {
  const std::string path = path_in(data_dir);
  const auto connection = PICKET_TRY(sql::Connection::open(path, sql::Access::kRead));
  if (PICKET_TRY(inspect(*connection, path)) == Contents::kBlank) return std::vector<Record>();
  return RecordTable::replicated(*connection).read();
}

}  // namespace picket::store
