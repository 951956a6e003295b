#pragma once

#include <optional>
#include <vector>

#include "platform/monitor/spawner.h"
#include "platform/state/pod_directory.h"
#include "platform/volumes/pod_volumes.h"

// Finds or launches a pod's monitor. Every call may block on the disk.
namespace picket::platform {

struct MonitorConnection {
  Fd socket;
  // Never read. While they are open, a container that loses its monitor gets no SIGPIPE.
  std::vector<Fd> output_pipes;
};

// Nothing if no monitor listens.
Result<std::optional<MonitorConnection>> find_monitor(const PodDirectory& directory, const PodSpec& spec);
// Checks the pod's ports and users, creates its cgroup, files and volumes (null if it has none), and returns
// the saved record.
Result<Record> prepare_pod(const PodDirectory& directory, const PodSpec& spec, PodVolumes* volumes,
                           Record record);
// The monitor starts from the saved record, and inherits any process that is named there.
Result<MonitorConnection> launch_monitor(Spawner& spawner, const PodDirectory& directory, const PodSpec& spec,
                                         Duration stuck_after);

}  // namespace picket::platform
