#pragma once

#include "agent/cli/usage.h"
#include "agent/options.h"

namespace picket::agent {

void add_agent_flags(CLI::App& verb, Options& agent);

}  // namespace picket::agent
