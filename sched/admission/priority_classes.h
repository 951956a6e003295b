#pragma once

#include "sched/model/values/refusal.h"
#include "sched/state/records.h"

// What PriorityClasses do to objects as they are admitted.
namespace picket::sched {

inline constexpr Priority kUserPriorityMax{1'000'000'000};

// They always exist, and they alone may have such names and values.
std::vector<PriorityClass> system_classes();
bool is_system_class(const ObjectName& name);

// Gives a Pod, a Job or a PodGroup what its class says now. A refusal does not name the object.
Verdict<> assign_priority(const Records& records, Object& object);
// Fills in what admission gave to the stored spec, where a replacement leaves it out.
void inherit_priority(const PodSpec& stored, PodSpec& given);

// Null if there is none.
const PriorityClass* default_class(const Records& records);

}  // namespace picket::sched
