#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "platform/linux/cgroup.h"

// `picket doctor`: what an agent could enforce if it were started as this process was. Changes nothing.
namespace picket::platform {

struct Check {
  std::string name;
  std::string found;
  std::string consequence;  // Empty if all is well, and then so is `fix`.
  std::string fix;
};

// `parents` is where pods would go, and `tops` the topmost cgroups, as `locate_cgroups` gives them.
std::vector<Check> check_cgroups(std::vector<Cgroup> parents, const std::vector<Cgroup>& tops);
Result<std::vector<Check>> check_machine(const std::string& cgroup_parent);

}  // namespace picket::platform
