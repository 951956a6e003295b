#pragma once

#include <optional>

#include "platform/monitor/start_process.h"
#include "platform/state/pod_directory.h"

namespace picket::platform::oci {

// Forks a process that calls the runtime, so that the monitor waits for nothing. That process collects the
// program as an orphan and never reaps it, so when it exits the program is the monitor's child, dead or
// alive.
Result<Child> start_in_image(const StartRequest& request);

// For a monitor that has inherited such a process: the program that it started, if that is still there.
std::optional<Pid> started_by(Pid caller, const PodDirectory& pod, std::size_t container,
                              const PodCgroup& cgroup);

}  // namespace picket::platform::oci
