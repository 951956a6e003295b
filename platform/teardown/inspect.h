#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/result.h"
#include "platform/spec/pod.h"
#include "platform/teardown/cgroup_owner.h"
#include "platform/teardown/inspect_scope.h"

// Finds what is stuck among processes that anyone may have started. It only reads.
namespace picket::platform {

struct StuckCgroup {
  CgroupOwner workload;
  Diagnosis diagnosis;
};

struct Inspection {
  std::size_t scanned = 0;  // Processes, whatever the scope.
  std::vector<StuckCgroup> stuck;
  std::vector<CgroupOwner> paused;  // Frozen, and not told to end.
  std::vector<std::string> notes;   // What is odd but not stuck, and what could not be seen.
  bool scope_found = false;
};

// Returns at once if nothing is on its way out, and otherwise within twice `stuck_after`.
Result<Inspection> inspect(const Scope& scope, Duration stuck_after);

}  // namespace picket::platform
