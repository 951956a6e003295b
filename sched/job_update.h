#pragma once

#include "sched/refusal.h"
#include "sched/state/records.h"

// What a caller may change of a Job.
namespace picket::sched {

// For a job that is about to replace `stored`, before it is normalized: works out again what was derived.
Verdict<> rederive(const Records& records, const Job& stored, Job& given);
// A job's pods keep the class that a quota counted them by.
Verdict<> check_class_may_change(const Records& records, const Job& stored, const Job& given);
// Takes its size, class, time to live and suspension. What then still differs cannot be changed.
Verdict<> take_adjustments(Job& kept, const Job& given);

}  // namespace picket::sched
