#pragma once

#include <optional>

#include "platform/linux/file.h"
#include "platform/linux/proc.h"

// Signals and watches a process safely against PID reuse.
namespace picket::platform {

// Empty if the process is gone or the kernel has no pidfds. A bare PID is safe only for an unreaped child.
Fd open_pidfd(Pid pid);
Fd open_pidfd(Process process);

// Does nothing if the process is gone.
void send_signal(Process process, int signal);

// These take the process's pidfd, or an empty one.
bool has_died(Process process, const Fd& pidfd);
// For a dead process that is not the caller's child. Once its parent has reaped it, this needs Linux 6.15.
std::optional<int> peek_wait_status(Process process, const Fd& pidfd);

}  // namespace picket::platform
