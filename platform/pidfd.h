#pragma once

#include <optional>

#include "platform/file.h"
#include "platform/proc.h"

// Reaches a process, and never a stranger that has been given its PID.
namespace picket::platform {

// Empty if the process is gone or the kernel has no pidfds. A bare PID is safe only for an unreaped child.
Fd open_pidfd(Pid pid);
Fd open_pidfd(Process process);

// Does nothing if the process is gone.
void send_signal(Process process, int signal);

// The wait status of a process that another has reaped. Linux keeps it from 6.15 on.
std::optional<int> reaped_status(const Fd& pidfd);

}  // namespace picket::platform
