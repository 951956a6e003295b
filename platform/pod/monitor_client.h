#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "platform/exec/exec_fds.h"
#include "platform/linux/event_loop.h"
#include "platform/monitor/protocol.h"
#include "platform/pod/launch_monitor.h"

namespace picket::platform {

// The agent's end of the control socket of one pod's monitor, on the event loop. It outlasts the monitor, and
// sends a new one the requests that are still open.
class MonitorClient {
 public:
  struct Callbacks {
    std::function<void(Report)> on_report;
    std::function<void()> on_idle;  // Every report has been read.
    std::function<void()> on_hang_up;
  };

  MonitorClient(EventLoop& loop, Callbacks callbacks) : loop_(loop), callbacks_(std::move(callbacks)) {}

  Result<> connect(MonitorConnection connection);
  [[nodiscard]] bool is_connected() const { return static_cast<bool>(connection_.socket); }
  // Once no monitor will take over the pod's containers.
  void close_output_pipes() { connection_.output_pipes.clear(); }

  // Ignores a failure: a monitor that is gone hangs up, and a teardown check finds one that is hung.
  void send(const Command& command) const;
  // Fails rather than fill the socket of a slow monitor, where a command to stop must still fit.
  [[nodiscard]] Result<> send_if_room(const Command& command, const std::vector<int>& passed = {}) const;
  [[nodiscard]] bool has_room() const;
  // Asks for one report as soon as the pod has new output.
  void await_output();

 private:
  void receive();

  EventLoop& loop_;
  const Callbacks callbacks_;
  MonitorConnection connection_;
  bool awaits_output_ = false;
};

}  // namespace picket::platform
