#pragma once

#include "sched/model/pod/pod_spec.h"
#include "sched/validation/field.h"

namespace picket::sched {

// Every securityContext of a pod, but for its users and groups.
Verdict<> check_privileges(const PodSpec& spec, const Field& at);

}  // namespace picket::sched
