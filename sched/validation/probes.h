#pragma once

#include "sched/validation/field.h"

namespace picket::sched {

// Checks the probes and hooks of every container, and fills in Kubernetes' defaults.
Verdict<> normalize_probes(PodSpec& spec, const Field& at);

}  // namespace picket::sched
