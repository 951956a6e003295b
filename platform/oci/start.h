#pragma once

#include <optional>

#include "platform/linux/child_process.h"
#include "platform/state/pod_directory.h"

namespace picket::platform::oci {

// Forks a helper that calls the runtime, so that the monitor never blocks. The helper adopts the program as a
// subreaper and never reaps it. So when the helper exits, the program is the monitor's child, dead or alive.
Result<Child> start_in_image(const StartRequest& request);

// For a replacement monitor that has inherited a helper: the program that the helper started, if that still
// exists.
std::optional<Pid> started_by(Pid caller, const PodDirectory& pod, std::size_t container,
                              const PodCgroup& cgroup);

}  // namespace picket::platform::oci
