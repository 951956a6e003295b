#pragma once

#include <optional>
#include <string>

#include "platform/teardown/stuck_detector.h"

namespace picket::platform {

// Kills the processes that a container's last run left behind, which may hold a device or a port that the
// next run needs.
class LeftoverKiller {
 public:
  struct Wait {
    Instant until;           // The next round.
    std::string blocked_by;  // The cause and the remedy, once the processes are stuck.
  };

  // Sends one round of SIGKILL to the processes of `session`, or without one to all that `selector` finds.
  // Returns nothing once they are gone.
  std::optional<Wait> sweep(const ProcessSelector& selector, std::optional<Pid> session,
                            Duration stuck_after);

 private:
  std::optional<Instant> killed_at_;
  StuckDetector detector_;
};

}  // namespace picket::platform
