#pragma once

#include "sched/model/pod/tenant.h"
#include "sched/model/values/refusal.h"
#include "sched/state/records.h"

// What a tenant's manifest may ask for. Which kinds and namespaces it may write at all is the API's to say.
namespace picket::sched {

// Before admission: refuses what the tenant may not have, and marks each pod spec as that tenant's. The mark
// stays through any later write, an admin's too.
Verdict<> confine_new(const Records& records, const Author& author, Object& object);
Verdict<> confine_change(const Records& records, const Author& author, Object& object);
// For a Job that a CronJob makes, since the grants may have changed. An admin's always passes.
Verdict<> check_still_granted(const Records& records, Object job);
// Takes out what this tenant may not read of another's object: the environment that `picket run` exported.
void redact_for(UserId reader, Object& object);

}  // namespace picket::sched
