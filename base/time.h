#pragma once

#include <chrono>

// Types only. Whoever owns the I/O reads the clocks and passes the time in.
namespace picket {

using Duration = std::chrono::milliseconds;

// CLOCK_BOOTTIME, or a simulation's stand-in. It means nothing on another node or after a reboot.
struct BootClock {
  using duration = Duration;
};
using Instant = std::chrono::time_point<BootClock, Duration>;

// For display only: a board may boot in 1970.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

}  // namespace picket
