#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/result.h"
#include "platform/spec/pod.h"
#include "platform/teardown/cgroup_owner.h"
#include "platform/teardown/inspect_scope.h"

// `picket inspect`: finds stuck processes on the machine, whoever started them. Changes nothing.
namespace picket::platform {

struct StuckCgroup {
  CgroupOwner workload;
  Diagnosis diagnosis;
};

struct Inspection {
  std::size_t scanned = 0;  // Processes, whatever the scope.
  std::vector<StuckCgroup> stuck;
  std::vector<CgroupOwner> paused;  // Frozen, with no SIGTERM or SIGKILL pending.
  std::vector<std::string> notes;   // What is odd but not stuck, and what could not be seen.
  bool scope_found = false;
};

// Returns at once if no process is exiting, and otherwise within twice `stuck_after`.
Result<Inspection> inspect(const Scope& scope, Duration stuck_after);

}  // namespace picket::platform
