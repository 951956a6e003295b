#pragma once

#include <cstdint>
#include <vector>

#include "base/result.h"
#include "platform/linux/cgroup.h"
#include "platform/linux/proc.h"
#include "platform/linux/process_table.h"

namespace picket::platform {

// Selects a pod's processes. A process that matches any one member is the pod's.
struct ProcessSelector {
  PodCgroup cgroup;
  Process monitor;             // The monitor's descendants, but not the monitor.
  std::vector<Process> known;  // These and their descendants.
  // These processes without their descendants. A process that was found by its cgroup may have been moved
  // there, and have children that are not the pod's.
  std::vector<Process> seen;
  // Set to look also for zombies whose parent is outside the pod, which only a scan of all /proc shows. A
  // scan that began after this moment will do.
  std::optional<ProcessTable::Clock::time_point> scan_since;
};

// The tasks of a pod that the kernel still has.
struct ProcessListing {
  std::vector<Task> processes;  // Zombies too.
  std::int64_t tasks = 0;       // Threads, including any that only the cgroup's counter shows.
  Bytes memory;
  std::vector<Process> descendants;  // Those of `processes` that the pod forked.
  bool waits_on_busy_node = false;   // See note_busy_node_wait().

  [[nodiscard]] bool empty() const { return processes.empty() && tasks == 0; }
};

// Reads only the pod's own cgroups and processes, unless those cannot account for all of the pod's tasks. May
// block on /proc.
Result<ProcessListing> list_pod_processes(const ProcessSelector& selector);
// Thaws and signals every process of the pod, and returns them.
Result<ProcessListing> signal_all(const ProcessSelector& selector, int signal);
// Notes whether a killed pod is only delayed by a busy node: waiting for a CPU, a kernel lock or its monitor.
void note_busy_node_wait(ProcessListing& listing, Process monitor);

}  // namespace picket::platform
