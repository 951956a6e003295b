#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "platform/protocol.h"

namespace picket::platform {

// Notices that a running pod collects dead children. The kernel has no event for that, so this looks, ever
// more seldom, and only at the pod's own processes.
class UnreapedWatch {
 public:
  [[nodiscard]] Instant due_at() const { return due_at_; }
  // Returns a warning, if the record has none of this kind yet.
  std::optional<std::string> look(const Record& record, Instant now);

 private:
  Instant due_at_;
  Duration interval_{0};
  std::vector<Process> zombies_;  // At the last look, sorted.
};

}  // namespace picket::platform
