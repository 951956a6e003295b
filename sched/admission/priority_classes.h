#pragma once

#include "sched/model/descriptor.h"
#include "sched/model/values/refusal.h"
#include "sched/records/records.h"

// What PriorityClasses do to objects as they are admitted.
namespace picket::sched {

inline constexpr Priority kUserPriorityMax{1'000'000'000};

// The built-in classes. No other class may have a name that starts with "system-", or a value above
// kUserPriorityMax.
std::vector<PriorityClass> system_classes();
bool is_system_class(const ObjectName& name);

// A class's current priority and preemption policy. An empty name means the default class. Refusals do not
// name the object.
Verdict<Rank> rank_of(const Records& records, const PriorityClassName& name, const Field& spec);

// Gives a gang and each pod spec the current values of its class.
Verdict<> assign_priority(const Records& records, const Submission& submission);

// Fills in the priority fields that admission gave to the stored spec, where a replacement leaves it out.
void inherit_priority(const PodSpec& stored, PodSpec& given);

// Null if there is none.
const PriorityClass* default_class(const Records& records);

}  // namespace picket::sched
