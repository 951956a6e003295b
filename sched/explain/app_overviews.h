#pragma once

#include "sched/explain/view.h"

namespace picket::sched {

// The apps that are left when time is up are listed without their reasons.
std::vector<AppOverview> app_overviews(View& view, const TimeIsUp& time_is_up);

}  // namespace picket::sched
