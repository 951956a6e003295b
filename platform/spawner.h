#pragma once

#include "base/result.h"

namespace picket::platform {

// A small single-threaded process that forks the pods' monitors, so that each starts fast and shares its
// pages.
class Spawner {
 public:
  // Call before the process has threads, a large heap or anything secret in memory.
  static Result<Spawner> start();
};

}  // namespace picket::platform
