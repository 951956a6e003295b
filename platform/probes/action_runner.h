#pragma once

#include <poll.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "platform/monitor/start_process.h"
#include "platform/probes/probe_connection.h"
#include "platform/teardown/tree_kill.h"

namespace picket::platform {

// Starts a program as its container was started. Without `output`, it writes where the container does.
using StartProgram = std::function<Result<Child>(const RunProgram& program, const Fd* output)>;

// Carries out a probe's or a hook's action, one try at a time. No call blocks.
class ActionRunner {
 public:
  enum class Output : std::uint8_t { kQuotedOnFailure, kWithTheContainers };

  explicit ActionRunner(Output output) : output_(output) {}

  // `action` must outlive the try, which takes its first step in `advance`.
  void begin(const Action& action, Duration timeout);
  // Returns the try's outcome, once.
  std::optional<Result<>> advance(const StartProgram& start);
  // Kills its program, and the process group of that.
  void cancel();
  void on_reaped(Pid child, int wait_status);

  [[nodiscard]] bool is_under_way() const { return action_ != nullptr; }
  // Adds its descriptors, and returns when it must be advanced even if they stay quiet.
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
  // Until it is reaped, which may be long after its try. The next waits, so stuck ones cannot pile up.
  Child child_;
  std::optional<int> wait_status_;
  std::optional<TreeKill> tree_kill_;  // Of a program in an image that has run out of time.
  Fd pipe_;
  std::string quoted_output_;
};

}  // namespace picket::platform
