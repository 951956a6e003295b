#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/time.h"

namespace picket::platform {

// The service manager that started this process, if one did and listens. This is sd_notify(3), of which
// Debian has no static library.
class Systemd {
 public:
  struct Notice {
    bool ready = false;
    bool stopping = false;
    std::string_view status;
    std::optional<Duration> more_time;  // For the start or the stop that is under way.
  };

  // Removes its variables, so that no child speaks for the service. Call before there are threads.
  static Systemd take_from_environment();

  [[nodiscard]] bool listens() const { return !socket_.empty(); }
  // The silence after which it kills this process.
  [[nodiscard]] std::optional<Duration> watchdog() const { return watchdog_; }
  // Each notice also feeds the watchdog. It never blocks.
  [[nodiscard]] Result<> tell(const Notice& notice) const;

 private:
  std::string socket_;
  std::optional<Duration> watchdog_;
};

}  // namespace picket::platform
