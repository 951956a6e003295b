#pragma once

#include <string>
#include <vector>

#include "agent/cli/common/commands.h"

namespace picket::agent {

struct ApplyFlags {
  std::vector<std::string> files;
  sched::NamespaceName name_space;
  Validation validation = Validation::kStrict;
  bool dry_run = false;
  bool replace = false;
};
Result<int> apply_command(Client& client, const ApplyFlags& flags);

}  // namespace picket::agent
