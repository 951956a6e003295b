#include "agent/leader/nodes/assignment_publisher.h"

#include "agent/leader/commit/effects.h"

namespace picket::agent {

std::map<sched::NodeName, AssignmentUpdate> AssignmentPublisher::note(
    const std::vector<sched::Change>& changes, const sched::Scheduler& scheduler) {
  std::map<sched::NodeName, AssignmentUpdate> updates = assignment_updates(changes, scheduler);
  for (auto& [node, peer_lists] : peer_lists_.note(changes, scheduler))
    updates[node].peer_lists = std::move(peer_lists);
  return updates;
}

AssignmentUpdate AssignmentPublisher::snapshot(const sched::NodeName& node,
                                               const sched::Scheduler& scheduler) const {
  AssignmentUpdate all{.complete = true, .assigned = scheduler.assignments(node)};
  all.configs = scheduler.configs(all.assigned);
  all.peer_lists = peer_lists_.whole(node);
  return all;
}

}  // namespace picket::agent
