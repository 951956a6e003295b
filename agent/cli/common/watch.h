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

// Tells of each object there is as added, then gives one bookmark, and then tells of each change until
// `on_event` fails. Once it has begun it waits out an agent or a leader that is away, and if
// changes were missed meanwhile, it tells how the objects differ from those that it told of.
Result<> watch_objects(Client& client, const WatchTarget& target, const OnWatchEvent& on_event);

}  // namespace picket::agent
