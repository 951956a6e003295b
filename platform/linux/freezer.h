#pragma once

#include <optional>
#include <string>

#include "platform/linux/cgroup.h"
#include "platform/linux/proc.h"

// A frozen task never handles SIGTERM, and under cgroup v1 it does not even die of SIGKILL.
namespace picket::platform {

// The cgroup that was told to freeze, which may be above the task's own.
struct Freezer {
  std::string directory;
  bool v2 = false;
};

// Finds the cgroup that has frozen the thread. A v1 freezer is preferred to a v2 one.
std::optional<Freezer> freezer_of(Pid thread);

// Thaws the pod's cgroups and all beneath them, but never an ancestor, which is not the pod's.
void thaw(const PodCgroup& cgroup);
// Thaws a process that was moved to somebody else's v1 freezer, by moving it back.
void move_out_of_freezer(const PodCgroup& cgroup, const Task& process);

}  // namespace picket::platform
