#pragma once

#include "sched/model/pod/pod_spec.h"
#include "sched/validation/field.h"

namespace picket::sched {

Verdict<> check_container_port(const ContainerPort& port, const Field& at);
// Sysctls, and the fields that need a network of the pod's own.
Verdict<> normalize_network(PodSpec& spec, const Field& at);

}  // namespace picket::sched
