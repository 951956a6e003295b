#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "store/records.h"

namespace picket::store {

namespace sql {
class Connection;
}

// A data directory's SQLite database: the replicated records, their log, and this node's own records.
// For one thread at a time.
class Database {
 public:
  // Makes the directory if only its parent exists. Refuses a directory that another agent holds, and a
  // database of a newer format or of another program. A child that is forked later and never execs shares
  // the hold on the directory.
  static Result<std::unique_ptr<Database>> open(const std::string& data_dir);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // The replicated records as last applied, in key order.
  Result<std::vector<Record>> records();

  // Records that are never replicated. A write is durable when it returns.
  Result<std::vector<Record>> local_records();
  Result<> write_local(const Batch& batch);

 private:
  friend class RaftLog;

  Database();
  Result<> hold(const std::string& data_dir);
  Result<> connect(const std::string& path);

  int directory_ = -1;  // Locked.
  std::unique_ptr<sql::Connection> connection_;
};

// The applied records, through a connection of its own, so that a stalled writer does not hold it up.
Result<std::vector<Record>> read_records(const std::string& data_dir);

}  // namespace picket::store
