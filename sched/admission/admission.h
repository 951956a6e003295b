#pragma once

#include "sched/model/values/refusal.h"
#include "sched/state/cluster.h"

// Callers' writes: the checks that need a cluster, and what each write sets off.
namespace picket::sched {

// A namespace is filled in or dropped, as the kind requires.
Verdict<const Object*> look_up(const Records& records, Ref ref);

// Fills in a new object, and makes every check but those of quotas.
Verdict<> prepare_object(Cluster& cluster, Object& object);
Verdict<Serial> create_object(Cluster& cluster, Object object);
Verdict<Serial> replace_object(Cluster& cluster, Object object);
Verdict<> remove_object(Cluster& cluster, const Object& stored, const DeleteOptions& options);

}  // namespace picket::sched
