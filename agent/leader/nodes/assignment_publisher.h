#pragma once

#include <map>
#include <vector>

#include "agent/leader/nodes/network_publisher.h"
#include "agent/leader/nodes/peer_list_publisher.h"
#include "agent/protocol/frames.h"
#include "sched/scheduler.h"

namespace picket::agent {

// Works out what the nodes must be told about their pods. In each call, the scheduler must be as the latest
// step left it.
class AssignmentPublisher {
 public:
  AssignmentPublisher(const sched::Scheduler& scheduler, PeerListPublisher::KeyOf key_of)
      : peer_lists_(scheduler, std::move(key_of)), network_(scheduler) {}

  // Call it for every step.
  std::map<sched::NodeName, AssignmentUpdate> note(const std::vector<sched::Change>& changes,
                                                   const sched::Scheduler& scheduler);
  // All of a node's assignments, for a new session.
  [[nodiscard]] AssignmentUpdate snapshot(const sched::NodeName& node,
                                          const sched::Scheduler& scheduler) const;

 private:
  PeerListPublisher peer_lists_;
  NetworkPublisher network_;
};

}  // namespace picket::agent
