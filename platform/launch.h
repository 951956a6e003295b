#pragma once

#include <optional>
#include <vector>

#include "platform/pod_directory.h"
#include "platform/spares.h"
#include "platform/spawner.h"
#include "platform/volumes.h"

// How an agent comes by a pod's monitor. All of it may wait on the disk.
namespace picket::platform {

struct Attachment {
  Fd link;
  // Never read. While they are open, a container that loses its monitor gets no SIGPIPE.
  std::vector<Fd> pipes;
  Fd leash;  // Only the agent that launched the monitor has it.
};

// Nothing if no monitor listens.
Result<std::optional<Attachment>> find_monitor(const PodDirectory& directory, const PodSpec& spec);
// Checks the pod's ports and users, makes its cgroup, files and volumes (null if it has none), and returns
// the record that it saved.
Result<Record> prepare_pod(const PodDirectory& directory, const PodSpec& spec, PodVolumes* volumes,
                           Record record, Spare& spare);
// The monitor starts from the saved record, and inherits any process that is named there.
Result<Attachment> launch_monitor(Spawner& spawner, const PodDirectory& directory, const PodSpec& spec,
                                  Duration stuck_after, Fd spare = {});

}  // namespace picket::platform
