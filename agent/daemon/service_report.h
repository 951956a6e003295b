#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "agent/cluster/event_loop.h"
#include "platform/linux/systemd.h"

namespace picket::agent {

// Reports the agent's state to systemd. The reports come from the event loop, so a hung loop trips the
// watchdog.
//
// The service counts as started once the node can take pods, or has waited a few seconds for that. A quorum
// or a join may be days away, and must neither hold up the boot nor get the agent killed.
class ServiceReport {
 public:
  // `readiness` fails with what the node is waiting for, if anything.
  ServiceReport(EventLoop& loop, const platform::Systemd& systemd, std::function<Result<>()> readiness);

  void stopping();

 private:
  void report();

  EventLoop& loop_;
  const platform::Systemd& systemd_;
  std::function<Result<>()> readiness_;
  std::unique_ptr<Timer> next_;
  std::optional<Instant> start_deadline_;
  bool started_ = false;
};

}  // namespace picket::agent
