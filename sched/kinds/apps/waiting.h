#pragma once

#include "sched/explain/view.h"
#include "sched/kinds/apps/app_pods.h"

namespace picket::sched {

// What keeps an app from having all its pods available. The earlier of `sets` are looked at first.
std::optional<WaitingReason> why_app_waits(View& view, const AppStatus& status,
                                           const std::vector<const AppPods*>& sets);

}  // namespace picket::sched
