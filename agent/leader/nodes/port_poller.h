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
  PortPoller(EventLoop& loop, const std::vector<sched::Object>& stored, std::function<void(MemberId)> ask);

  void note(const std::vector<sched::Change>& changes);
  void note(MemberId node, const std::vector<sched::ContainerPort>& in_use);
  void forget(MemberId node);

 private:
  void count(const sched::Object* object, int sign);
  void add_waiting(sched::Serial owner, const sched::PodSpec& spec, std::int64_t pods);
  void arm();
  void on_expiry();

  EventLoop& loop_;
  std::function<void(MemberId)> ask_;
  // For each job or bare pod and each port, how many pods with that port are unplaced. Negative once a job is
  // over.
  std::map<std::pair<sched::Serial, sched::HostPort>, std::int64_t> waiting_;
  std::map<sched::HostPort, int> wanted_;  // For each port, how many jobs or bare pods wait for it.
  std::map<sched::HostPort, std::set<MemberId>> taken_;
  std::map<MemberId, std::vector<sched::HostPort>> in_use_;
  std::unique_ptr<Timer> timer_;
  bool armed_ = false;
  Instant next_round_at_;
};

}  // namespace picket::agent
