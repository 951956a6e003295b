#pragma once

#include <string>

#include "agent/cli/status/usage_bars.h"
#include "sched/explain/overview.h"

namespace picket::agent {

// Lines of at most 80 columns, except that a path is never broken. To fit `height` lines the lists are
// shortened, keeping the entries that are in trouble.
std::string status_screen(const sched::Overview& overview, WallTime now, const TerminalStyle& terminal = {},
                          std::size_t height = SIZE_MAX);

}  // namespace picket::agent
