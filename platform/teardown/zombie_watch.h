#pragma once

#include <vector>

#include "base/time.h"
#include "platform/monitor/protocol.h"

namespace picket::platform {

// Notices that a running pod collects dead children. The kernel has no event for that, so this looks, ever
// more seldom, and only at the pod's own processes.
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

// Returns whether there was one.
bool withdraw_unreaped_warning(Record& record);

}  // namespace picket::platform
