#pragma once

#include <poll.h>

#include <optional>
#include <vector>

#include "platform/exec/exec_fds.h"
#include "platform/monitor/container.h"

namespace picket::platform {

// The monitor's side of one exec. If the command loses its caller or its container, its whole session is
// killed. Processes that a command leaves behind when it exits by itself stay in the pod.
class ExecProcess {
 public:
  // Returns nothing if the command could not start, after sending the agent the reason.
  static std::optional<ExecProcess> start(const Container& container, std::vector<std::string> argv,
                                          ExecFds ends);

  // Adds a descriptor to poll, and returns the latest time for the next `advance`.
  Instant watch(std::vector<pollfd>& watched) const;
  void on_reaped(Pid child, int wait_status);
  void advance(const MonitoredPod& pod);
  [[nodiscard]] bool is_over() const { return !child_.pid && !exit_socket_ && !kill_at_; }

 private:
  ExecProcess(const Container& container, Child child, Fd exit_socket);

  void receive_from_agent();

  const Container* container_;
  Pid container_pid_;  // Set for as long as the container's process runs.
  Pid session_;
  Child child_;  // Until it is reaped.
  Fd exit_socket_;
  std::optional<Instant> kill_at_;
  LeftoverKiller leftovers_;
};

}  // namespace picket::platform
