#pragma once

#include <poll.h>

#include <optional>
#include <vector>

#include "platform/container.h"
#include "platform/exec_ends.h"

namespace picket::platform {

// The monitor's side of one exec. A command that loses its caller or its container is killed, with all of its
// session. What one leaves behind when it ends by itself stays the pod's.
class ExecProcess {
 public:
  // Nothing if it could not be started, which the agent has then been told.
  static std::optional<ExecProcess> start(const Container& container, std::vector<std::string> argv,
                                          ExecEnds ends);

  // Adds its descriptor, and returns when it must be tended even if that stays quiet.
  Instant watch(std::vector<pollfd>& watched) const;
  void on_reaped(Pid child, int wait_status);
  void tend(const MonitoredPod& pod);
  [[nodiscard]] bool is_over() const { return !child_.pid && !lifeline_ && !kill_at_; }

 private:
  ExecProcess(const Container& container, Child child, Fd lifeline);

  void hear_agent();

  const Container* container_;
  Pid beside_;  // The container's process, for as long as that runs.
  Pid session_;
  Child child_;  // Until it is reaped.
  Fd lifeline_;
  std::optional<Instant> kill_at_;
  Leftovers leftovers_;
};

}  // namespace picket::platform
