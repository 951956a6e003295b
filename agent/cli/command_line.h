#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/config/options.h"

namespace picket::agent {

using RunAgent = std::function<Result<>(const Options&)>;

// Runs the command in `words` (argv without the program's name), and returns the exit status.
int run_command_line(std::vector<std::string> words, const RunAgent& run_agent);

}  // namespace picket::agent
