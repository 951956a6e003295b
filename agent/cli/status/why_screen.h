#pragma once

#include <string>

#include "sched/explain/report_types.h"

namespace picket::agent {

// The verdict, and then the figures, in 80 columns.
std::string why_screen(const sched::GangReport& report);
std::string forecast_screen(const sched::DryRunResult& forecast);

}  // namespace picket::agent
