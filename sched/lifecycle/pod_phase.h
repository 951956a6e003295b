#pragma once

#include "sched/model/pod/assignment.h"

// A pod's phase, from what its node says of its containers.
namespace picket::sched {

bool shows_a_start(const Report& report);
// Call after copying the report's container statuses into the pod. Succeeded and Failed are final.
void update_phase(Pod& pod, const Report& report);

}  // namespace picket::sched
