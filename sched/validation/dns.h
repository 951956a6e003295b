#pragma once

#include "sched/validation/field.h"

namespace picket::sched {

// A pod's dnsPolicy and dnsConfig. `at` is the spec.
Verdict<> check_dns(const PodSpec& spec, const Field& at);

}  // namespace picket::sched
