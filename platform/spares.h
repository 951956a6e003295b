#pragma once

#include <list>
#include <memory>
#include <string>

#include "platform/cgroup.h"
#include "platform/loop.h"
#include "platform/workers.h"

namespace picket::platform {

// A pod that lives longer than this leaves no spare, and a spare that waits longer is dropped.
constexpr Duration kSpareTime{1'000};

// What one pod hands on to the next. To make and end these costs more than a short pod's own program does.
struct Spare {
  Limits limits;
  PodCgroup cgroup;     // Set up for those limits. It may lack any part.
  std::string scratch;  // Still in the last pod's directory, and perhaps not empty.
  Fd monitor;           // Its leash, if there is one.
};

// Keeps spares between pods. Lives on the loop.
class Spares {
 public:
  Spares(Loop& loop, Workers& workers) : loop_(loop), workers_(workers) {}

  void put(std::shared_ptr<Spare> spare);
  // An empty one if none has these limits.
  std::shared_ptr<Spare> take(const Limits& limits);

 private:
  struct Kept {
    std::shared_ptr<Spare> spare;
    Loop::Timer expiry;
  };

  Loop& loop_;
  Workers& workers_;
  std::list<Kept> kept_;  // The newest is first, and is taken first, so that a surplus expires.
};

}  // namespace picket::platform
