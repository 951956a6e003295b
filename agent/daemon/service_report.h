#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "agent/cluster/event_loop.h"
#include "platform/linux/systemd.h"

namespace picket::agent {

// Tells systemd how the agent is doing. It speaks from the loop, so one that hangs starves the watchdog.
//
// The service counts as started once the node can take pods, or has waited a few seconds for that. A quorum
// or a join may be days away, and must neither hold up the boot nor get the agent killed.
class ServiceReport {
 public:
  // `standing` says what the node waits for, if anything.
  ServiceReport(EventLoop& loop, const platform::Systemd& systemd, std::function<Result<>()> standing);

  void stopping();

 private:
  void report();

  EventLoop& loop_;
  const platform::Systemd& systemd_;
  std::function<Result<>()> standing_;
  std::unique_ptr<Timer> next_;
  std::optional<Instant> patient_until_;
  bool started_ = false;
};

}  // namespace picket::agent
