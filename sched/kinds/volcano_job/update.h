#pragma once

#include "sched/kinds/volcano_job/job.h"
#include "sched/records/records.h"

// What a caller may change of a job.
namespace picket::sched {

// For a job that is about to replace `stored`, before it is normalized: recomputes a defaulted minAvailable,
// and the priority if the class has changed.
Verdict<> recompute_defaults(const Records& records, const VolcanoJob& stored, VolcanoJob& given);

// Refuses a change of priority class while a quota of the namespace has a PriorityClass scope.
Verdict<> check_class_may_change(const Records& records, const VolcanoJob& stored, const VolcanoJob& given);

Verdict<> update_job(VolcanoJob& kept, VolcanoJob& given);

}  // namespace picket::sched
