#pragma once

#include "sched/validation/field.h"

namespace picket::sched {

// The policies, retries and dependencies of a job whose roles are in order, and when it ends.
Verdict<> normalize_lifecycle(VolcanoJobSpec& spec, const Field& at);

}  // namespace picket::sched
