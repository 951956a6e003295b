#pragma once

#include <functional>
#include <string>

#include "agent/api/objects/watch_bodies.h"
#include "agent/cli/common/arguments.h"
#include "agent/cli/common/client.h"

namespace picket::agent {

struct WatchTarget {
  ObjectTarget objects;  // Every one of its kinds is followed.
  std::string labels;
  std::string fields;
};

using OnWatchEvent = std::function<Result<>(const WatchEvent&)>;

// Reports every existing object as added, then one bookmark, and then each change, until `on_event` fails.
// Once started, it reconnects when the agent or the leader is away. If it missed changes meanwhile, it lists
// again and reports the differences. Calls of `on_event` never overlap, but may come from other threads.
Result<> watch_objects(Client& client, const WatchTarget& target, const OnWatchEvent& on_event);

}  // namespace picket::agent
