#pragma once

#include <string>

#include "base/result.h"
#include "platform/spec/pod.h"

// How a container ends, in Kubernetes' terms, and what follows.
namespace picket::platform {

Exit exit_from_status(int wait_status, bool oom_killed);
Exit start_error(std::string message);
Exit unknown_exit(std::string message, WallTime at);
// Marks the exit of a container that was stopped for the machine's shutdown. That is never a success.
Exit as_node_shutdown(Exit exit);
// Marks the exit of a container that a failed probe or hook has stopped. That is never a success either.
Exit as_probe_failure(Exit exit);

// A monitor sends the agent the Exit of an exec's command.
std::string encode(const Exit& exit);
Result<Exit> decode_exit(const std::string& bytes);

bool should_restart(Restart policy, const Exit& exit);
// The wait before the next start, given the last wait (zero at first) and how long the container then ran.
Duration next_backoff(Duration last, Duration ran_for);

}  // namespace picket::platform
