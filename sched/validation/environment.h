#pragma once

#include "sched/validation/field.h"

namespace picket::sched {

// Checks a pod's Linux namespaces, DNS settings, service account and termination messages.
Verdict<> normalize_environment(PodSpec& spec, const Field& at);

}  // namespace picket::sched
