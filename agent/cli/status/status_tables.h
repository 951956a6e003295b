#pragma once

#include <string>

#include "agent/cli/status/usage_bars.h"
#include "sched/explain/overview.h"

// The upper half of the status screen: nodes, queues and quotas against their limits.
namespace picket::agent {

// How many of each are shown.
struct TableRows {
  std::size_t nodes = 0;
  std::size_t queues = 0;
  std::size_t quotas = 0;  // One for each key of a quota.
};

std::string status_tables(const sched::Overview& overview, const TableRows& most,
                          const TerminalStyle& terminal);

}  // namespace picket::agent
