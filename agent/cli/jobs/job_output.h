#pragma once

#include <unistd.h>

#include <map>
#include <optional>

#include "agent/api/logs/log_frames.h"
#include "agent/cli/common/progress.h"

namespace picket::agent {

// Turns the frames of a job's log into this process's output.
class JobOutput {
 public:
  enum class Style : std::uint8_t {
    kExact,       // One pod's bytes, as they come.
    kWholeLines,  // Several pods' output, never mixed within a line.
    kLabelled,    // The same with "[POD/CONTAINER] " before each, and both streams on standard output.
  };

  explicit JobOutput(Style style, int out = STDOUT_FILENO, int err = STDERR_FILENO)
      : style_(style), out_(out), err_(err) {}

  // Fails with the message of an `error` frame, or with the errno of a write. On a terminal, each call also
  // refreshes the line that says why the job waits.
  Result<> feed(std::string_view bytes);
  Result<> take(LogFrame frame);
  // Writes the lines that were left unfinished.
  Result<> finish();

  [[nodiscard]] std::optional<int> exit_status() const { return exit_status_; }
  // Whether some output is missing. A message has said so already.
  [[nodiscard]] bool incomplete() const { return incomplete_; }

 private:
  using Channel = std::pair<std::string, FrameType>;

  Result<> write_lines(const Channel& channel, std::string_view lines) const;
  void remark(const std::string& text) const;

  Style style_;
  int out_;
  int err_;
  FrameReader frames_;
  std::string waits_for_;
  bool waits_for_pull_ = false;
  bool pull_announced_ = false;  // For the next kWaiting frame.
  Progress progress_;
  std::map<Channel, std::string> unfinished_;
  std::optional<int> exit_status_;
  bool incomplete_ = false;
};

}  // namespace picket::agent
