#pragma once

#include "sched/model/storage.h"
#include "sched/model/values/refusal.h"
#include "sched/records/records.h"

// What a namespace's LimitRanges do to the pod specs of an object that has a Submission, as it is admitted.
namespace picket::sched {

// Fills in the requests and limits that containers leave out. Call it after normalize(), so that a
// container's own limit beats a default request. Fails if a default conflicts with an amount that the
// container states.
Verdict<> assign_default_amounts(const Records& records, Object& object);
// Fills in the defaults that the stored spec was given, where a replacement leaves them out.
void inherit_default_amounts(const PodSpec& stored, PodSpec& given);

// Refusals do not name the object.
Verdict<> check_limit_ranges(const Records& records, Object& object);
Verdict<> check_limit_ranges(const Records& records, const NamespaceName& name_space, const ClaimSpec& claim);
// Bounds a pod's total of each resource by kRequestMax, so that sums over many pods cannot overflow.
Verdict<> check_pod_totals(Object& object);

}  // namespace picket::sched
