#pragma once

#include <functional>
#include <string>

#include "agent/api/objects/watch_bodies.h"
#include "agent/cli/common/client.h"

namespace picket::agent {

struct WatchTarget {
  sched::Ref ref;  // With no name for a whole collection.
  std::string labels;
  std::string fields;
};

using OnWatchEvent = std::function<Result<>(const WatchEvent&)>;

// Reports every existing object as added, then one bookmark, and then each change, until `on_event` fails.
// Once started, it reconnects when the agent or the leader is away. If it missed changes meanwhile, it lists
// again and reports the differences.
Result<> watch_objects(Client& client, const WatchTarget& target, const OnWatchEvent& on_event);

}  // namespace picket::agent
