#pragma once

#include <vector>

#include "base/time.h"
#include "platform/state/record.h"

namespace picket::platform {

// Warns when a running pod accumulates zombies. The kernel has no event for that, so this class polls the
// pod's own processes, at growing intervals.
class ZombieWatch {
 public:
  [[nodiscard]] Instant due_at() const { return due_at_; }
  // Adds or withdraws the warning, and returns whether it did.
  bool look(Record& record, Instant now);

 private:
  Instant due_at_;
  Duration interval_{0};
  std::vector<Process> zombies_;  // At the last look, sorted.
};

// Returns whether the record had the warning.
bool withdraw_unreaped_warning(Record& record);

}  // namespace picket::platform
