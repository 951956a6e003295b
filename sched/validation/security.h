#pragma once

#include "sched/model/pod/pod_spec.h"
#include "sched/validation/field.h"

namespace picket::sched {

// Checks every securityContext of a pod, except for the user and group fields.
Verdict<> check_privileges(const PodSpec& spec, const Field& at);

}  // namespace picket::sched
