#pragma once

#include "sched/model/pod/assignment.h"

// A pod's phase, from what its node says of its containers.
namespace picket::sched {

bool shows_a_start(const Report& report);
// The pod's status must have taken in the report's containers. The first outcome is final.
void update_phase(Pod& pod, const Report& report);

}  // namespace picket::sched
