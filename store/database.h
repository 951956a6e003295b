#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "store/records.h"

namespace picket::store {

// A data directory's SQLite database: the replicated records, their log, and this node's own records.
// For one thread at a time.
class Database {
 public:
  // Refuses a directory that another agent holds, and a database of a newer format.
  static Result<std::unique_ptr<Database>> open(const std::string& data_dir);
  ~Database();

  // The replicated records as last applied, in key order.
  Result<std::vector<Record>> records();

  // Records that are never replicated. A write is durable when it returns.
  Result<std::vector<Record>> local_records();
  Result<> write_local(const Batch& batch);
};

// The applied records, through a connection of its own, so that a stalled writer does not hold it up.
Result<std::vector<Record>> read_records(const std::string& data_dir);

}  // namespace picket::store
