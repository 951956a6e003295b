#pragma once

#include <poll.h>

#include <optional>
#include <vector>

#include "platform/exec/exec_fds.h"
#include "platform/monitor/container.h"

namespace picket::platform {

// The monitor's side of one exec. A command that loses its caller or its container is killed, with all of its
// session. What one leaves behind when it ends by itself stays the pod's.
class ExecProcess {
 public:
  // Nothing if it could not be started, which the agent has then been told.
  static std::optional<ExecProcess> start(const Container& container, std::vector<std::string> argv,
                                          ExecFds ends);

  // Adds its descriptor, and returns when it must be tended even if that stays quiet.
  Instant watch(std::vector<pollfd>& watched) const;
  void on_reaped(Pid child, int wait_status);
  void advance(const MonitoredPod& pod);
  [[nodiscard]] bool is_over() const { return !child_.pid && !control_socket_ && !kill_at_; }

 private:
  ExecProcess(const Container& container, Child child, Fd control_socket);

  void hear_agent();

  const Container* container_;
  Pid container_pid_;  // The container's process, for as long as that runs.
  Pid session_;
  Child child_;  // Until it is reaped.
  Fd control_socket_;
  std::optional<Instant> kill_at_;
  LeftoverKiller leftovers_;
};

}  // namespace picket::platform
