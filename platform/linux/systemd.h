#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/time.h"

namespace picket::platform {

// systemd, if it started this process and listens for notifications. This is sd_notify(3), of which Debian
// has no static library.
class Systemd {
 public:
  struct Notice {
    bool ready = false;
    bool stopping = false;
    std::string_view status;
    std::optional<Duration> more_time;  // For the start or the stop that is under way.
  };

  // Removes systemd's variables from the environment, so that no child notifies in the service's name. Call
  // before there are threads.
  static Systemd take_from_environment();

  [[nodiscard]] bool listens() const { return !socket_.empty(); }
  // systemd kills this process after this long without a notice.
  [[nodiscard]] std::optional<Duration> watchdog() const { return watchdog_; }
  // Each notice also feeds the watchdog. It never blocks.
  [[nodiscard]] Result<> tell(const Notice& notice) const;

 private:
  std::string socket_;
  std::optional<Duration> watchdog_;
};

}  // namespace picket::platform
