#pragma once

#include <optional>
#include <string>

#include "sched/model/object.h"

namespace picket::sched {

// About how many bytes each pod that is made from it will take.
std::size_t text_size(const PodTemplate& pod);

// The path of a field that differs, of those that a manifest can hold.
std::optional<std::string> difference(const PodSpec& a, const PodSpec& b);
std::optional<std::string> difference(const VolcanoJobSpec& a, const VolcanoJobSpec& b);

}  // namespace picket::sched
