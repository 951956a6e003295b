#pragma once

#include <csignal>

#include "base/result.h"
#include "platform/linux/file.h"
#include "platform/monitor/protocol.h"

namespace picket::platform {

// Has a monitor stop its pod for the machine's shutdown, and leave it to its restart policy. Not SIGTERM,
// which `pkill picket` would send.
constexpr int kShutdownSignal = SIGPWR;

// The life of a pod's monitor: it starts, restarts and reaps the containers, keeps their output and exits,
// and ends them on time, with or without an agent. The process, `self`, must have one thread and all signals
// blocked.
Result<> run_monitor(Process self, Launch launch, Fd listener, Fd tenant_namespace);

}  // namespace picket::platform
