#pragma once

#include "sched/kinds/volcano_job/job.h"
#include "sched/state/records.h"

// What a caller may change of a job.
namespace picket::sched {

// For a job that is about to replace `stored`, before it is normalized: works out again what was derived.
Verdict<> rederive(const Records& records, const VolcanoJob& stored, VolcanoJob& given);

// A job's pods keep the class that a quota counted them by.
Verdict<> check_class_may_change(const Records& records, const VolcanoJob& stored, const VolcanoJob& given);

Verdict<> update_job(VolcanoJob& kept, VolcanoJob& given);

}  // namespace picket::sched
