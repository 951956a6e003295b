#pragma once

#include "sched/model/occurrence.h"
#include "sched/model/step.h"

namespace picket::sched {

// What one change of a record means to an operator, in the order in which it happened.
Occurrences occurrences_in(const Change& change);

}  // namespace picket::sched
