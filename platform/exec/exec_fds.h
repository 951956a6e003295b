#pragma once

#include <vector>

#include "platform/linux/file.h"

namespace picket::platform {

// One side's descriptors of an exec. The bytes pass directly between the agent and the command, not through
// the monitor.
struct ExecFds {
  Fd in;
  Fd out;
  Fd err;  // The agent has none with a terminal.
  // Between agent and monitor. The monitor sends the Exit, and the agent acknowledges. If the agent hangs up
  // or dies before that, the monitor kills the command.
  Fd exit_socket;

  [[nodiscard]] std::vector<int> numbers() const {
    return {in.get(), out.get(), err.get(), exit_socket.get()};
  }
  // The inverse of numbers(). Empty if the kernel dropped a descriptor in passing.
  static ExecFds of(std::vector<Fd> passed) {
    if (passed.size() != 4) return {};
    return {std::move(passed[0]), std::move(passed[1]), std::move(passed[2]), std::move(passed[3])};
  }
};

}  // namespace picket::platform
