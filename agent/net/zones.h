#pragma once

#include "sched/model/values/time_zone.h"

namespace picket::agent {

// From this machine's tzdata, which is read once for each zone. Empty if it has no such zone.
sched::Zone installed_zone(const sched::ZoneName& name);

}  // namespace picket::agent
