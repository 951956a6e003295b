#pragma once

#include <string>

#include "sched/outlook.h"

namespace picket::agent {

// The verdict, and then the figures, in 80 columns.
std::string why_screen(const sched::Outlook& outlook);
std::string forecast_screen(const sched::Forecast& forecast);

}  // namespace picket::agent
