#pragma once

#include "sched/validation/field.h"

namespace picket::sched {

// For a configMap, secret, downwardAPI or projected volume of that pod. `at` is the volume.
Verdict<> normalize_file_volume(Volume& volume, const PodSpec& spec, const Field& at);
Verdict<> check_resource_field(const ResourceFieldRef& ref, const PodSpec& spec, const Field& at);

}  // namespace picket::sched
