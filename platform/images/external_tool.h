#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/result.h"
#include "platform/linux/file.h"

// The outside programs that images need.
namespace picket::platform {

struct ToolCall {
  std::vector<std::string> argv;
  std::string directory;
  const Fd* input = nullptr;
  const Fd* output = nullptr;
  std::function<Result<>()> on_tick;  // Called five times a second. A fault kills the program.
  std::function<Result<>(std::string_view)> on_errors;  // Gets the end of its standard error. Likewise.
};

// Waits for it, and returns what it printed unless that went to `output`. A fault has the program's own last
// words. The program dies with the calling thread.
Result<std::string> run_tool(const ToolCall& call);

// Why this process could run no image, such as "umoci is not installed". Empty if it could.
std::string why_images_unavailable();

}  // namespace picket::platform
