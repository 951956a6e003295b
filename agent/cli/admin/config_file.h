#pragma once

#include "agent/cli/common/flags.h"
#include "agent/config/options.h"

namespace picket::agent {

// Gives each flag of `verb` that its command line lacked the value that a YAML file has under the flag's
// name. The flags are those that write to `agent`. A fault is "FILE:LINE: ...", and never quotes a join
// token.
Result<> read_config_file(CLI::App& verb, Options& agent, const std::string& file);

}  // namespace picket::agent
