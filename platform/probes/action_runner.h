#pragma once

#include <poll.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "platform/linux/child_process.h"
#include "platform/probes/probe_connection.h"
#include "platform/teardown/tree_kill.h"

namespace picket::platform {

// Starts a program inside a container. Without `output`, the program writes to the container's own output.
using StartProgram = std::function<Result<Child>(const RunProgram& program, const Fd* output)>;

// Runs the action of a probe or a lifecycle hook, one attempt at a time. No call blocks.
class ActionRunner {
 public:
  enum class Output : std::uint8_t { kQuotedOnFailure, kWithTheContainers };

  explicit ActionRunner(Output output) : output_(output) {}

  // `action` must outlive the attempt, which makes no progress until `advance`.
  void begin(const Action& action, Duration timeout);
  // Returns the attempt's outcome, once.
  std::optional<Result<>> advance(const StartProgram& start);
  // Kills the action's program and its process group.
  void cancel();
  void on_reaped(Pid child, int wait_status);

  [[nodiscard]] bool is_under_way() const { return action_ != nullptr; }
  // Adds descriptors to poll, and returns the latest time for the next `advance`.
  Instant watch(std::vector<pollfd>& watched) const;

 private:
  Result<> launch(const StartProgram& start);
  std::optional<Result<>> step(const StartProgram& start);
  void read_output();
  Result<> result_of_exit(int wait_status);

  Output output_;
  const Action* action_ = nullptr;
  Instant began_;
  Duration timeout_{0};
  bool launched_ = false;
  std::optional<ProbeConnection> connection_;
  // Kept until it is reaped, which may be long after its attempt. The next attempt waits, so that stuck
  // programs cannot pile up.
  Child child_;
  std::optional<int> wait_status_;
  std::optional<TreeKill> tree_kill_;  // Set once a program in an image has timed out.
  Fd pipe_;
  std::string quoted_output_;
};

}  // namespace picket::platform
