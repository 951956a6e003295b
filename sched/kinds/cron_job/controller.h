#pragma once

#include "sched/kinds/cron_job/cron_job.h"
#include "sched/state/cluster.h"

namespace picket::sched {

// Empty if the leader does not know the zone.
Zone zone_named(const Cluster& cluster, const ZoneName& name);
std::string unknown_zone(const ZoneName& zone);

// For VolcanoJob and BatchJob.
template <class Job>
std::unique_ptr<Controller> make_cron_controller();

}  // namespace picket::sched
