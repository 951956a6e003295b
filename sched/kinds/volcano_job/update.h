#pragma once

#include "sched/model/values/refusal.h"
#include "sched/state/records.h"

// What a caller may change of a Job.
namespace picket::sched {

// For a job that is about to replace `stored`, before it is normalized: works out again what was derived.
Verdict<> rederive(const Records& records, const VolcanoJob& stored, VolcanoJob& given);
// A job's pods keep the class that a quota counted them by.
Verdict<> check_class_may_change(const Records& records, const VolcanoJob& stored, const VolcanoJob& given);
// Takes its size, class, time to live and suspension. What then still differs cannot be changed.
Verdict<> take_adjustments(VolcanoJob& kept, const VolcanoJob& given);

inline constexpr const char* kImageRemoved =
    "an image cannot be removed, since the command would then run on the node itself; if that is meant, "
    "delete the object and create it again";
// The field of an image that a container had, found by its name or else its place, and now lacks.
std::optional<std::string> removed_image(const VolcanoJobSpec& stored, const VolcanoJobSpec& given);

}  // namespace picket::sched
