#pragma once

#include "agent/cli/common/flags.h"
#include "agent/config/options.h"

namespace picket::agent {

// Sets each flag of `verb` that the command line left out from the YAML file, whose keys are the flags'
// names. The flags write to `agent`. An error reads "FILE:LINE: ...", and never quotes a join token.
Result<> read_config_file(CLI::App& verb, Options& agent, const std::string& file);

}  // namespace picket::agent
