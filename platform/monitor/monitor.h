#pragma once

#include <csignal>

#include "base/result.h"
#include "platform/linux/file.h"
#include "platform/monitor/protocol.h"

namespace picket::platform {

// Makes a monitor stop its pod for the machine's shutdown. The pod's restart policy applies at the next boot.
// Not SIGTERM, which `pkill picket` would send.
constexpr int kShutdownSignal = SIGPWR;

// The main function of a pod's monitor. It starts, restarts and reaps the containers, stores their output and
// exits, and enforces deadlines, with or without an agent. The process, `self`, must have one thread and all
// signals blocked.
Result<> run_monitor(Process self, Launch launch, Fd listener, Fd tenant_namespace);

}  // namespace picket::platform
