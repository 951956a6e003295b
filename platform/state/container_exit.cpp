#include "platform/state/container_exit.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/wire.h"
#include "platform/linux/host.h"

namespace picket::platform {

using namespace std::chrono_literals;

Exit exit_from_status(int wait_status, bool oom_killed) {
  const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  const int code = signal != 0 ? 128 + signal : WEXITSTATUS(wait_status);
  const char* failure = oom_killed ? "OOMKilled" : "Error";
  return {.code = code, .signal = signal, .reason = code == 0 ? "Completed" : failure, .at = wall_time()};
}

Exit start_error(std::string message) {
  return {.code = 128, .reason = "StartError", .message = std::move(message), .at = wall_time()};
}

Exit unknown_exit(std::string message, WallTime at) {
  return {.code = 137, .reason = "ContainerStatusUnknown", .message = std::move(message), .at = at};
}

Exit as_node_shutdown(Exit exit) {
  exit.reason = "NodeShutdown";
  exit.message = fmt::format("it was stopped for its node's shutdown, and exited with {}", exit.code);
  if (exit.code == 0) exit.code = 128 + SIGTERM;
  return exit;
}

Exit as_probe_failure(Exit exit) {
  if (exit.code != 0) return exit;
  exit.code = 128 + SIGTERM;
  exit.reason = "Error";
  return exit;
}

std::string encode(const Exit& exit) { return wire::encode(exit); }

Result<Exit> decode_exit(const std::string& bytes) { return wire::decode<Exit>(bytes); }

bool should_restart(Restart policy, const Exit& exit) {
  return policy == Restart::kAlways || (policy == Restart::kOnFailure && exit.code != 0);
}

Duration next_backoff(Duration last, Duration ran_for) {
  return ran_for >= 10min ? 1s : std::clamp<Duration>(last * 2, 1s, 5min);
}

}  // namespace picket::platform
