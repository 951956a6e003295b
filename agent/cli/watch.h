#pragma once

#include <functional>
#include <string>

#include "agent/cli/client.h"
#include "agent/codec/watch_bodies.h"

namespace picket::agent {

struct WatchTarget {
  sched::Ref ref;  // With no name for a whole collection.
  std::string labels;
  std::string fields;
};

enum class Watching : std::uint8_t { kGoOn, kDone };
using OnWatchEvent = std::function<Result<Watching>(const WatchEvent&)>;

// Tells of each object there is as added, then gives one bookmark, and then tells of each change until
// `on_event` is done or fails. Once it has begun it waits out an agent or a leader that is away, and if
// changes were missed meanwhile, it tells how the objects differ from those that it told of. It fails with
// EINTR once `interrupt_fd` can be read.
Result<> watch_objects(Client& client, const WatchTarget& target, const OnWatchEvent& on_event,
                       int interrupt_fd = -1);

}  // namespace picket::agent
