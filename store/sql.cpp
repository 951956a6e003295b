#include "store/sql.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <cstring>
#include <tuple>
#include <vector>

#include "base/text.h"
#include "store/database.h"

namespace picket::store::sql {
namespace {

constexpr int kBusyTimeoutMs = 1000;
constexpr int kRewriteBlockBytes = 32 << 10;
// From SQLite's "WAL-mode File Format".
constexpr int kIndexRegionBytes = 32 << 10;
constexpr std::size_t kIndexHeadersBytes = 96;

// SQLite would take an empty view's null pointer for NULL.
const char* data_of(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

int bind(sqlite3_stmt* statement, int place, const Value& value) {
  if (const auto* number = std::get_if<std::uint64_t>(&value))
    return sqlite3_bind_int64(statement, place, static_cast<sqlite3_int64>(*number));
  if (const auto* text = std::get_if<std::string_view>(&value))
    return sqlite3_bind_text64(statement, place, data_of(*text), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  if (const auto* blob = std::get_if<Blob>(&value))
    return sqlite3_bind_blob64(statement, place, data_of(blob->bytes), blob->bytes.size(), SQLITE_STATIC);
  return sqlite3_bind_null(statement, place);
}

int rewrite(sqlite3_file& file) {
  sqlite3_int64 size = 0;
  int status = file.pMethods->xFileSize(&file, &size);
  std::vector<char> block(kRewriteBlockBytes);
  for (sqlite3_int64 at = 0; status == SQLITE_OK && at < size; at += kRewriteBlockBytes) {
    const auto bytes = static_cast<int>(std::min<sqlite3_int64>(kRewriteBlockBytes, size - at));
    status = file.pMethods->xRead(&file, block.data(), bytes, at);
    if (status == SQLITE_OK) status = file.pMethods->xWrite(&file, block.data(), bytes, at);
  }
  return status == SQLITE_OK && size > 0 ? file.pMethods->xSync(&file, SQLITE_SYNC_NORMAL) : status;
}

}  // namespace

bool Row::is_null(int column) const { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }

std::uint64_t Row::number(int column) const {
  return static_cast<std::uint64_t>(sqlite3_column_int64(statement_, column));
}

std::string_view Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  if (data == nullptr) return "";
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Result<std::unique_ptr<Connection>> Connection::open(const std::string& path, Access access) {
  std::unique_ptr<Connection> connection(new Connection(path));
  const int mode = access == Access::kRead ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
  // SQLite reads a name that starts with "file:" as a URI.
  const std::string name = path.starts_with('/') ? path : "./" + path;
  if (sqlite3_open_v2(name.c_str(), &connection->handle_, mode | SQLITE_OPEN_NOMUTEX, nullptr) != SQLITE_OK)
    return fail(connection->last_error());
  sqlite3_busy_timeout(connection->handle_, kBusyTimeoutMs);
  return connection;
}

Connection::~Connection() {
  for (const auto& [text, statement] : prepared_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

Result<> Connection::script(const std::string& statements) {
  if (sqlite3_exec(handle_, statements.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
    return fail(last_error());
  return {};
}

Result<> Connection::run(std::string_view statement, std::initializer_list<Value> values) {
  return query(statement, values, [](const Row&) {});
}

Result<> Connection::query(std::string_view statement, std::initializer_list<Value> values,
                           const std::function<void(const Row&)>& on_row) {
  return query_while(statement, values, [&](const Row& row) {
    on_row(row);
    return true;
  });
}

Result<> Connection::query_while(std::string_view statement, std::initializer_list<Value> values,
                                 const std::function<bool(const Row&)>& on_row) {
  sqlite3_stmt* prepared = PICKET_TRY(prepare(statement));
  int status = SQLITE_OK;
  int place = 0;
  for (const Value& value : values)
    if (status == SQLITE_OK) status = sql::bind(prepared, ++place, value);
  if (status == SQLITE_OK) status = sqlite3_step(prepared);
  while (status == SQLITE_ROW) status = on_row(Row(prepared)) ? sqlite3_step(prepared) : SQLITE_DONE;

  Result<> result;
  if (status != SQLITE_DONE) result = fail(last_error());
  sqlite3_reset(prepared);
  sqlite3_clear_bindings(prepared);
  return result;
}

Result<> Connection::transaction(Sync sync, const std::function<Result<>()>& body) {
  if (fatal_fault_) return fail(*fatal_fault_);
  // In WAL mode, NORMAL still syncs around checkpoints, so it can lose the newest commits but never corrupt.
  if (sync != sync_)
    PICKET_TRY(script(sync == Sync::kNow ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL"));
  sync_ = sync;
  Result<> result = run("BEGIN IMMEDIATE").and_then(body).and_then([&] { return run("COMMIT"); });
  // Some faults roll back by themselves.
  if (sqlite3_get_autocommit(handle_) == 0) sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
  return result;
}

void Connection::checkpoint_from(int pages) {
  checkpoint_pages_ = pages;
  const auto on_commit = [](void* connection, sqlite3* handle, const char* name, int logged) {
    auto& self = *static_cast<Connection*>(connection);
    if (logged >= self.checkpoint_pages_ && sqlite3_wal_checkpoint(handle, name) != SQLITE_OK)
      std::ignore = self.last_error();
    return SQLITE_OK;  // The commit itself stands.
  };
  sqlite3_wal_hook(handle_, on_commit, this);
}

Result<> Connection::rewrite_log() {
  std::string mode;
  PICKET_TRY(query("PRAGMA journal_mode", {}, [&](const Row& row) { mode = row.bytes(0); }));
  if (mode != "wal") return {};
  sqlite3_file* log = nullptr;
  sqlite3_file_control(handle_, "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&log));
  if (const int status = rewrite(*log); status != SQLITE_OK) return fail(error_of(status));
  return discard_log_index();  // The cache may have dropped a page since the first read.
}

Result<> Connection::discard_log_index() {
  sqlite3_file* database = nullptr;
  sqlite3_file_control(handle_, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&database));
  void volatile* index = nullptr;
  const int status = database->pMethods->xShmMap(database, 0, kIndexRegionBytes, /*extend=*/0, &index);
  if (status != SQLITE_OK) return fail(error_of(status));
  if (index != nullptr) std::memset(const_cast<void*>(index), 0, kIndexHeadersBytes);
  return {};
}

void Connection::checkpoint_on_close(bool enabled) {
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, enabled ? 0 : 1, nullptr);
}

Result<sqlite3_stmt*> Connection::prepare(std::string_view statement) {
  if (const auto found = prepared_.find(statement); found != prepared_.end()) return found->second;
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v3(handle_, statement.data(), static_cast<int>(statement.size()),
                         SQLITE_PREPARE_PERSISTENT, &prepared, nullptr) != SQLITE_OK)
    return fail(last_error());
  prepared_.emplace(statement, prepared);
  return prepared;
}

Error Connection::found_damage(std::string_view what) {
  return stop_writing({fmt::format("{} is damaged: {}", printable(path_), printable(what)), EUCLEAN});
}

Error Connection::stop_writing(Error fault) {
  checkpoint_on_close(false);
  // What looks like damage after a failed sync may be only pages that the cache has dropped.
  if (!fatal_fault_) fatal_fault_ = std::move(fault);
  return *fatal_fault_;
}

Error Connection::error_of(int code) {
  if (code == SQLITE_IOERR_FSYNC || code == SQLITE_IOERR_DIR_FSYNC)
    return stop_writing({fmt::format("the disk failed to sync {}", printable(path_)), kSyncFailed});
  const bool full = code == SQLITE_FULL || code == SQLITE_IOERR_SHMSIZE;
  const bool is_last = code == sqlite3_extended_errcode(handle_);
  return {fmt::format("{}: {}", printable(path_), is_last ? sqlite3_errmsg(handle_) : sqlite3_errstr(code)),
          full ? ENOSPC : 0};
}

Error Connection::last_error() {
  const int code = sqlite3_errcode(handle_);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) return found_damage(sqlite3_errmsg(handle_));
  return error_of(sqlite3_extended_errcode(handle_));
}

}  // namespace picket::store::sql
