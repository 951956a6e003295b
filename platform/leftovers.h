#pragma once

#include <optional>
#include <string>

#include "platform/teardown.h"

namespace picket::platform {

// Ends what a container's last run left behind, which may hold a device or a port that the next run needs.
class Leftovers {
 public:
  struct Wait {
    Instant until;         // The next round.
    std::string obstacle;  // The culprit and the remedy, once they are stuck.
  };

  // One round of SIGKILL, to the processes of `session`, or without one to all. Nothing once they are gone.
  std::optional<Wait> sweep(const Footprint& footprint, std::optional<Pid> session, Duration stuck_after);

 private:
  std::optional<Instant> killed_at_;
  Progress progress_;
};

}  // namespace picket::platform
