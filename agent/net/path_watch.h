#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/net/asio_loop.h"
#include "base/result.h"

namespace picket::agent {

// Tells when a path that starts with one of some absolute prefixes is made or removed, with no polling. With
// a prefix that ends in a slash, it tells of writes too. The directories need not exist yet.
class PathWatch {
 public:
  // Changes that come close together give one call of `on_change`, on the loop.
  static Result<std::unique_ptr<PathWatch>> open(AsioLoop& loop, std::vector<std::string> prefixes,
                                                 Work on_change);
  virtual ~PathWatch() = default;
};

}  // namespace picket::agent
