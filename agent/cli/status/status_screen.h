#pragma once

#include <string>

#include "agent/cli/status/usage_bars.h"
#include "sched/explain/overview.h"

namespace picket::agent {

// Lines of at most 80 columns, save that a path stays whole. To fit `height` lines it shows fewer of each
// list, and keeps what is in trouble.
std::string status_screen(const sched::Overview& overview, WallTime now, const TerminalStyle& look = {},
                          std::size_t height = SIZE_MAX);

}  // namespace picket::agent
