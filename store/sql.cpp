#include "store/sql.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/text.h"

namespace picket::store::sql {
namespace {

constexpr int kBusyTimeoutMs = 1000;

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
  sqlite3_stmt* prepared = PICKET_TRY(prepare(statement));
  int status = SQLITE_OK;
  int place = 0;
  for (const Value& value : values)
    if (status == SQLITE_OK) status = sql::bind(prepared, ++place, value);
  if (status == SQLITE_OK)
    while ((status = sqlite3_step(prepared)) == SQLITE_ROW) on_row(Row(prepared));

  Result<> result;
  if (status != SQLITE_DONE) result = fail(last_error());
  sqlite3_reset(prepared);
  sqlite3_clear_bindings(prepared);
  return result;
}

Result<> Connection::transaction(Sync sync, const std::function<Result<>()>& body) {
  if (damage_) return fail(*damage_);
  // In WAL mode, NORMAL still syncs around checkpoints, so it can lose the newest commits but never corrupt.
  if (sync != sync_)
    PICKET_TRY(script(sync == Sync::kNow ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL"));
  sync_ = sync;
  Result<> result = run("BEGIN IMMEDIATE").and_then(body).and_then([&] { return run("COMMIT"); });
  // Some faults roll back by themselves.
  if (sqlite3_get_autocommit(handle_) == 0) sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
  return result;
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
  damage_ = Error{fmt::format("{} is damaged: {}", printable(path_), printable(what)), EUCLEAN};
  checkpoint_on_close(false);
  return *damage_;
}

Error Connection::last_error() {
  const int code = sqlite3_errcode(handle_);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) return found_damage(sqlite3_errmsg(handle_));
  const bool full = code == SQLITE_FULL || sqlite3_extended_errcode(handle_) == SQLITE_IOERR_SHMSIZE;
  return {fmt::format("{}: {}", printable(path_), sqlite3_errmsg(handle_)), full ? ENOSPC : 0};
}

}  // namespace picket::store::sql
