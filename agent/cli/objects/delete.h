#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/cli/common/arguments.h"
#include "agent/cli/common/commands.h"

namespace picket::agent {

struct DeleteFlags {
  std::vector<ObjectTarget> targets;  // As in GetFlags.
  std::string selector;
  std::string fields;
  std::optional<sched::Seconds> grace;
  bool ignore_not_found = false;
  bool wait = true;
  Duration timeout{0};  // Zero for none.
  bool dry_run = false;
  Format format = Format::kTable;
};
Result<int> delete_command(Client& client, const DeleteFlags& flags);

}  // namespace picket::agent
