#pragma once

#include <optional>
#include <string>

#include "platform/teardown/stuck_detector.h"

namespace picket::platform {

// Ends what a container's last run left behind, which may hold a device or a port that the next run needs.
class LeftoverKiller {
 public:
  struct Wait {
    Instant until;         // The next round.
    std::string obstacle;  // The culprit and the remedy, once they are stuck.
  };

  // One round of SIGKILL, to the processes of `session`, or without one to all. Nothing once they are gone.
  std::optional<Wait> sweep(const ProcessSelector& selector, std::optional<Pid> session,
                            Duration stuck_after);

 private:
  std::optional<Instant> killed_at_;
  StuckDetector progress_;
};

}  // namespace picket::platform
