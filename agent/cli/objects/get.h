#pragma once

#include "agent/cli/common/commands.h"

namespace picket::agent {

// Prints objects as they come, in the form that the flags ask for. A table has its headings once for each run
// of one kind, and columns that never narrow. JSON and YAML have one document for each object.
class ObjectPrinter {
 public:
  explicit ObjectPrinter(GetFlags flags) : flags_(std::move(flags)) {}

  // Those of one call line up with each other.
  Result<> print(const std::vector<sched::Object>& objects);

 private:
  void print_rows(const std::vector<sched::Object>& of_one_kind);

  GetFlags flags_;
  std::optional<sched::Kind> last_kind_;
  std::vector<std::size_t> widths_;
};

}  // namespace picket::agent
