#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/result.h"

struct sqlite3;
struct sqlite3_stmt;

namespace picket::store::sql {

struct Blob {
  std::string_view bytes;
};
// Numbers keep all 64 bits, though SQLite shows the upper half as negative.
using Value = std::variant<std::nullptr_t, std::uint64_t, std::string_view, Blob>;

// Valid only during the callback that receives it.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::uint64_t number(int column) const;
  [[nodiscard]] std::string_view bytes(int column) const;

 private:
  sqlite3_stmt* statement_;
};

enum class Access : std::uint8_t { kRead, kWrite };

// A deferred transaction reaches the disk with the next synced one. A power cut before then loses it whole,
// along with those that follow it.
enum class Sync : std::uint8_t { kNow, kDeferred };

// One SQLite connection, which keeps its statements prepared.
class Connection {
 public:
  static Result<std::unique_ptr<Connection>> open(const std::string& path, Access access);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  Result<> script(const std::string& statements);
  Result<> run(std::string_view statement, std::initializer_list<Value> values = {});
  Result<> query(std::string_view statement, std::initializer_list<Value> values,
                 const std::function<void(const Row&)>& on_row);
  // Stops once `on_row` returns false.
  Result<> query_while(std::string_view statement, std::initializer_list<Value> values,
                       const std::function<bool(const Row&)>& on_row);
  Result<> transaction(Sync sync, const std::function<Result<>()>& body);

  // Checkpoints after each commit that leaves this many pages in the write-ahead log. Unlike SQLite's
  // automatic checkpoint, this one notices a sync that fails.
  void checkpoint_from(int pages);
  // A sync that fails leaves its pages in the cache, marked clean, and no later sync stores them. So this
  // writes the whole write-ahead log again, syncs it, and has SQLite check it afresh. Call it after a first
  // read.
  Result<> rewrite_log();
  // Has SQLite rebuild the write-ahead log's index from the frames whose checksums hold, and count none of
  // them as checkpointed. SQLite does that by itself only if no other program has the database open.
  Result<> discard_log_index();
  // Closing normally folds the write-ahead log into the database's file.
  void checkpoint_on_close(bool enabled);

  // Once the file is known to be damaged, nothing more is written to it. These errors have the code EUCLEAN.
  Error found_damage(std::string_view what);
  // Damage, or a sync that failed.
  [[nodiscard]] const std::optional<Error>& fatal_fault() const { return fatal_fault_; }

 private:
  explicit Connection(std::string path) : path_(std::move(path)) {}
  Result<sqlite3_stmt*> prepare(std::string_view statement);
  Error last_error();
  Error stop_writing(Error fault);
  Error error_of(int code);

  std::string path_;
  sqlite3* handle_ = nullptr;
  std::optional<Error> fatal_fault_;
  int checkpoint_pages_ = 0;
  std::optional<Sync> sync_;  // As last set.
  std::map<std::string, sqlite3_stmt*, std::less<>> prepared_;
};

}  // namespace picket::store::sql
