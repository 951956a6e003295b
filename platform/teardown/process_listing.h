#pragma once

#include <cstdint>
#include <vector>

#include "base/result.h"
#include "platform/linux/cgroup.h"
#include "platform/linux/proc.h"
#include "platform/linux/process_table.h"

namespace picket::platform {

// How to tell a pod's processes from all others. Any one of these is enough.
struct ProcessSelector {
  PodCgroup cgroup;
  Process monitor;             // Its descendants, but not itself.
  std::vector<Process> known;  // These and their descendants.
  // These alone. One that was found by its cgroup may have been moved there, and left children outside.
  std::vector<Process> seen;
  // Set to look also for zombies whose parent is outside the pod, which only a scan of all /proc shows. A
  // scan that began after this moment will do.
  std::optional<ProcessTable::Clock::time_point> scan_since;
};

// What the kernel still knows of a pod.
struct ProcessListing {
  std::vector<Task> processes;  // Zombies too.
  std::int64_t tasks = 0;       // Threads, including any that only the cgroup's counter shows.
  Bytes memory;
  std::vector<Process> descendants;  // Those of the processes that are the pod's by birth.
  bool waits_on_busy_node = false;   // See note_busy_node_wait().

  [[nodiscard]] bool empty() const { return processes.empty() && tasks == 0; }
};

// Reads only the pod's own cgroups and processes, unless they cannot account for all of its tasks. It belongs
// on a thread that may wait.
Result<ProcessListing> list_pod_processes(const ProcessSelector& selector);
// Thaws and signals every process of the pod, and returns the census that found them.
Result<ProcessListing> signal_all(const ProcessSelector& selector, int signal);
// For a pod that has been killed: notes whether it only waits its turn on a busy node, to exit or for its
// monitor to reap it.
void note_busy_node_wait(ProcessListing& listing, Process monitor);

}  // namespace picket::platform
