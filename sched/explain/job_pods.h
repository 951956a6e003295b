#pragma once

#include "sched/explain/view.h"
#include "sched/model/pod_page.h"

namespace picket::sched {

PodPage page_of_pods(const Cluster& cluster, View& view, const PodPageRequest& request,
                     const TimeIsUp& time_is_up);

}  // namespace picket::sched
