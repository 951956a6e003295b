#pragma once

#include "sched/model/object.h"
#include "sched/model/values/refusal.h"

namespace picket::sched {

// Refuses a key of a ResourceQuota, a Queue or a LimitRange that is well formed and would limit nothing, and
// names the key that was meant. `stored`, which may be null, keeps those that it has, so it can be edited.
Verdict<> check_limit_keys(const Object& object, const Object* stored);

}  // namespace picket::sched
