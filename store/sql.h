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

// Valid during the call that receives it.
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
  Result<> transaction(Sync sync, const std::function<Result<>()>& body);

  // Closing normally folds the write-ahead log into the database's file.
  void checkpoint_on_close(bool enabled);

  // Once the file is known to be damaged, nothing more is written to it. These errors have the code EUCLEAN.
  Error found_damage(std::string_view what);
  [[nodiscard]] const std::optional<Error>& damage() const { return damage_; }

 private:
  explicit Connection(std::string path) : path_(std::move(path)) {}
  Result<sqlite3_stmt*> prepare(std::string_view statement);
  Error last_error();

  std::string path_;
  sqlite3* handle_ = nullptr;
  std::optional<Error> damage_;
  std::optional<Sync> sync_;  // As last set.
  std::map<std::string, sqlite3_stmt*, std::less<>> prepared_;
};

}  // namespace picket::store::sql
