#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/id.h"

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

}  // namespace picket::store
