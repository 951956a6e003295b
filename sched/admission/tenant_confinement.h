#pragma once

#include "sched/model/descriptor.h"
#include "sched/model/pod/tenant.h"
#include "sched/records/records.h"

// What a tenant's manifest may ask for. The API decides which kinds and namespaces a tenant may write at all.
namespace picket::sched {

// Before admission: refuses what the tenant may not have, and marks each pod spec as that tenant's.
Verdict<> confine_new(const Records& records, const Author& author, Object& object);

// Before an update: only an admin changes another user's pods, and each pod spec keeps its tenant.
Verdict<> confine_replacement(const Author& author, const Object& stored, Object& given);
// After an update: whatever has changed must be granted. The rest need not be, so a job can be suspended
// after its grant is gone.
Verdict<> check_changes_granted(const Records& records, const Author& author, const Object& stored,
                                const Object& updated);

// For a job that a CronJob makes, since the grants may have changed. An admin's job always passes.
Verdict<> check_still_granted(const Records& records, const Object& job);

// Takes out what this tenant may not read of another user's object: the environment that `picket run`
// exported.
void redact_for(UserId reader, Object& object);

}  // namespace picket::sched
