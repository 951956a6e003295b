#pragma once

#include "sched/validation/field.h"

namespace picket::sched {

// What a pod asks of its surroundings: namespaces, names, an account, and where its containers' messages go.
Verdict<> normalize_environment(PodSpec& spec, const Field& at);

}  // namespace picket::sched
