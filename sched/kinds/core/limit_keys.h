#pragma once

#include "sched/model/object.h"
#include "sched/model/values/refusal.h"

namespace picket::sched {

// Refuses a key of a ResourceQuota, a Queue or a LimitRange that is well formed and would limit nothing, and
// names the key that was meant. Such keys pass if `stored`, which may be null, has them already, so that the
// object can still be edited.
Verdict<> check_limit_keys(const Object& object, const Object* stored);

}  // namespace picket::sched
