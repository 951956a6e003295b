#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "store/disk_reserve.h"
#include "store/records.h"

namespace picket::store {

namespace sql {
class Connection;
enum class Sync : std::uint8_t;
}  // namespace sql

// The code of a fault after which only a database that is opened anew can tell what is on the disk.
inline constexpr int kSyncFailed = ENOTRECOVERABLE;

// The files that an agent keeps beside its database, against a disk that fills or fails.
struct DatabaseOptions {
  bool disk_reserve = false;
  std::set<RecordKind> mirrored;  // The local records of these kinds have a second copy.
};

// A data directory's SQLite database: the replicated records, their log, and this node's own records.
// For one thread at a time.
class Database {
 public:
  // Makes the directory if only its parent exists. Refuses a directory that another agent holds, and a
  // database of a newer format or of another program. A child that is forked later and never execs shares
  // the hold on the directory. It reads the whole database first, and fails with EUCLEAN if that is damaged.
  static Result<std::unique_ptr<Database>> open(const std::string& data_dir, DatabaseOptions options = {});
  // Moves the database, as it is, into a new folder of the directory. Returns that, or "" if there was none.
  static Result<std::string> set_aside(const std::string& data_dir);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // The replicated records as last applied, in key order.
  Result<std::vector<Record>> records();

  // Records that are never replicated. A write is durable when it returns.
  Result<std::vector<Record>> local_records();
  Result<> write_local(const Batch& batch);
  // The records that a group will start with, if Replica::found() makes one of this database.
  Result<> seed(const std::vector<Record>& records);

  // Why it should be given nothing more to keep, if the disk is short of room. It looks at each call.
  std::optional<std::string> shortage();
  // Damage (EUCLEAN) or kSyncFailed. From then on the database takes no more writes.
  [[nodiscard]] const std::optional<Error>& fatal_fault() const;
  // In one step, makes it a new database that has only these local records. No Replica may be using it.
  Result<> start_over(const Batch& local);

 private:
  friend class RaftLog;

  Database();
  Result<> hold(const std::string& data_dir);
  Result<> connect();
  Result<> verify();
  // On a full disk `body` may run more than once.
  Result<> transaction(sql::Sync sync, const std::function<Result<>()>& body);
  [[nodiscard]] bool disk_full() const { return disk_reserve_ && disk_reserve_->disk_full(); }
  Result<bool> held_back_by_reader();
  Result<std::vector<Record>> mirrored_records();
  void write_mirror(const std::vector<Record>& records);

  std::string data_dir_;
  int directory_ = -1;  // Locked.
  std::optional<DiskReserve> disk_reserve_;
  std::set<RecordKind> mirrored_;
  std::unique_ptr<sql::Connection> connection_;
};

// The applied records, through a connection of its own, so that a stalled writer does not hold it up.
Result<std::vector<Record>> read_records(const std::string& data_dir);
// The second copy of the spared records, which outlasts the database. Empty if there is none.
Result<std::vector<Record>> read_mirror(const std::string& data_dir);

}  // namespace picket::store
