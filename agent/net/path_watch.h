#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/net/asio_loop.h"
#include "base/result.h"

namespace picket::agent {

// Uses inotify to report when a path with one of the given absolute prefixes is created or removed. For a
// prefix that ends in a slash, writes are reported too. The directories need not exist yet.
class PathWatch {
 public:
  // Changes that come close together give one call of `on_change`, on the loop.
  static Result<std::unique_ptr<PathWatch>> open(AsioLoop& loop, std::vector<std::string> prefixes,
                                                 Work on_change);
  virtual ~PathWatch() = default;
};

}  // namespace picket::agent
