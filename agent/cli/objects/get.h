#pragma once

#include "agent/cli/common/arguments.h"
#include "agent/cli/common/commands.h"
#include "sched/model/descriptor.h"

namespace picket::agent {

struct GetFlags {
  std::vector<ObjectTarget> targets;  // An empty name stands for every object that `selector` matches.
  std::string selector;
  Format format = Format::kTable;
  bool all_namespaces = false;
  bool no_headers = false;
  bool ignore_not_found = false;
  std::string fields;  // A field selector.
  bool show_labels = false;
  bool watch = false;
};
// `objects` is not empty, and all of one kind.
std::string table_of(const std::vector<sched::Object>& objects, const GetFlags& flags, bool with_kind);

// Prints objects as they come, in the form that the flags ask for. A table has its headings once for each run
// of one kind, and columns that never narrow. A name has its kind before it if several kinds were asked for,
// or once objects of two have come. JSON and YAML have one document for each object.
class ObjectPrinter {
 public:
  explicit ObjectPrinter(GetFlags flags)
      : flags_(std::move(flags)), with_kind_(mixes_kinds(flags_.targets)) {}

  // The rows of one call are aligned with each other.
  Result<> print(const std::vector<sched::Object>& objects);
  // The same in parts. Until flush(), only the cells of a table are kept.
  Result<> add(const sched::Object& object);
  [[nodiscard]] std::size_t pending_rows() const;
  void keep_first(std::size_t rows);
  Result<> flush();

 private:
  struct Run {
    sched::Kind kind;
    std::vector<std::vector<sched::Cell>> lines;
  };

  void print_rows(Run run);

  GetFlags flags_;
  bool with_kind_;
  std::optional<sched::Kind> last_kind_;
  std::vector<std::size_t> widths_;
  std::vector<Run> runs_;
};

}  // namespace picket::agent
