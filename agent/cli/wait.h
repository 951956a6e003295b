#pragma once

#include "agent/cli/client.h"

namespace picket::agent {

struct Awaited {
  bool deletion = false;
  std::string condition = "Completed";  // Or a phase. Case does not matter.
};
// "delete", or "condition=NAME".
Result<Awaited> parse_awaited(std::string_view text);

struct WaitFlags {
  std::vector<sched::Ref> targets;  // One with no name stands for all that `selector` matches.
  std::string selector;
  Awaited awaited;
  std::optional<Duration> timeout;
};
Result<int> wait_command(Client& client, const WaitFlags& flags);

}  // namespace picket::agent
