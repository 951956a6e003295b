#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/id.h"
#include "base/result.h"

namespace picket::store {

using RecordKind = Name<struct RecordKindTag>;

struct Key {
  RecordKind kind;
  std::string name;

  auto operator<=>(const Key&) const = default;
};

// One row of the `tasks` view, which lists pods for people with sqlite3. The store does not interpret this
// text.
struct TaskColumns {
  std::string name_space;
  std::string name;
  std::string job;
  std::string node;
  std::string status;
  std::string detail;

  bool operator==(const TaskColumns&) const = default;
};

struct Record {
  Key key;
  std::string body;  // Opaque.
  std::optional<TaskColumns> task;

  bool operator==(const Record&) const = default;
};

// Takes effect whole or not at all: the deletes, then the puts.
struct Batch {
  std::vector<Record> puts;
  std::vector<Key> deletes;

  [[nodiscard]] bool empty() const { return puts.empty() && deletes.empty(); }
};

// Records that may be too many for memory. A scan gives them to its visitor one at a time, and stops at an
// error.
using RecordVisitor = std::function<Result<>(const Record&)>;
using RecordScan = std::function<Result<>(const RecordVisitor&)>;

inline RecordScan scan_of(std::vector<Record> records) {
  return [records = std::move(records)](const RecordVisitor& visit) -> Result<> {
    for (const Record& record : records) PICKET_TRY(visit(record));
    return {};
  };
}

inline Result<std::vector<Record>> collect(const RecordScan& scan) {
  std::vector<Record> records;
  PICKET_TRY(scan([&](const Record& record) -> Result<> {
    records.push_back(record);
    return {};
  }));
  return records;
}

}  // namespace picket::store
