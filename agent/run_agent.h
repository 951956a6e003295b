#pragma once

#include "agent/config/options.h"
#include "base/result.h"

namespace picket::agent {

// Serves until SIGTERM or SIGINT, and leaves the pods running. The process must have no other thread yet.
Result<> run_agent(const Options& options);

}  // namespace picket::agent
