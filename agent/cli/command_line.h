#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/config/options.h"

namespace picket::agent {

using RunAgent = std::function<Result<>(const Options&)>;

// Does what the words after the program's name say, and returns the exit status.
int run_command_line(std::vector<std::string> words, const RunAgent& run_agent);

}  // namespace picket::agent
