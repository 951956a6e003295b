#pragma once

#include <string_view>
#include <vector>

#include "platform/linux/cgroup.h"

namespace picket::platform {

// A facility of the kernel that picket uses where it can.
struct Feature {
  std::string_view name;
  bool present = false;
  std::string_view without;  // A sentence: what is weaker when it is missing.
};

// Asks the kernel itself, since vendors backport and sandboxes filter. `cgroups` are those that pods would
// run under, as `locate_cgroups` gives them.
std::vector<Feature> probe_features(const std::vector<Cgroup>& cgroups);

}  // namespace picket::platform
