#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "agent/cluster/event_loop.h"
#include "sched/model/step.h"
#include "sched/state/placement_rules.h"

namespace picket::agent {

// The kernel sends no event when a port is freed. So a node is polled for as long as a pod waits for a port
// that one of the node's own programs holds, and at no other time.
class PortPoller {
 public:
  // The ports that unplaced pods need are the keys of `wanted`.
  using WantedPorts = std::map<sched::HostPort, std::int32_t>;
  PortPoller(EventLoop& loop, const WantedPorts& wanted, std::function<void(MemberId)> ask);

  // Call when the wanted ports may have changed.
  void review();
  void note(MemberId node, const std::vector<sched::ContainerPort>& in_use);
  void forget(MemberId node);

 private:
  void on_expiry();

  EventLoop& loop_;
  std::function<void(MemberId)> ask_;
  const WantedPorts& wanted_;
  std::map<sched::HostPort, std::set<MemberId>> taken_;
  std::map<MemberId, std::vector<sched::HostPort>> in_use_;
  std::unique_ptr<Timer> timer_;
  bool armed_ = false;
  Instant next_round_at_;
};

}  // namespace picket::agent
