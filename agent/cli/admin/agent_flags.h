#pragma once

#include "agent/cli/common/flags.h"
#include "agent/config/options.h"

namespace picket::agent {

void add_agent_flags(CLI::App& verb, Options& agent);

}  // namespace picket::agent
