#pragma once

#include "agent/protocol/frames.h"
#include "sched/scheduler.h"

namespace picket::agent {

// Works out what the nodes on the pod network must be told of it. In each call, the scheduler must be as the
// latest step left it.
class NetworkPublisher {
 public:
  explicit NetworkPublisher(const sched::Scheduler& scheduler)
      : mesh_(scheduler.network()), has_pods_(scheduler.has_addressed_pods()) {}

  // Call it for every step.
  void note(const std::vector<sched::Change>& changes, const sched::Scheduler& scheduler,
            std::map<sched::NodeName, AssignmentUpdate>& updates);
  [[nodiscard]] NetworkNews whole(const sched::NodeName& node, const sched::Scheduler& scheduler) const;

 private:
  sched::MeshNetwork mesh_;
  bool has_pods_;
};

}  // namespace picket::agent
