#include "agent/leader/nodes/assignment_publisher.h"

#include "agent/leader/commit/effects.h"
#include "sched/model/storage.h"

namespace picket::agent {
namespace {

// Null unless the object is a volume whose data is to be deleted.
const sched::PersistentVolume* volume_to_wipe(const sched::Object* object) {
  const auto* volume = object_cast<sched::PersistentVolume>(object);
  return volume != nullptr && sched::is_to_be_wiped(*volume) ? volume : nullptr;
}

WipeVolume wipe_order_for(const sched::PersistentVolume& volume) {
  return {volume.metadata.name, sched::source_text(volume.spec), volume.status.used};
}

}  // namespace

std::map<sched::NodeName, AssignmentUpdate> AssignmentPublisher::note(
    const std::vector<sched::Change>& changes, const sched::Scheduler& scheduler) {
  std::map<sched::NodeName, AssignmentUpdate> updates = assignment_updates(changes, scheduler);
  for (auto& [node, peer_lists] : peer_lists_.note(changes, scheduler))
    updates[node].peer_lists = std::move(peer_lists);
  network_.note(changes, scheduler, updates);
  for (const sched::Change& change : changes) {
    const sched::PersistentVolume* volume = volume_to_wipe(change.after.get());
    if (volume != nullptr && volume_to_wipe(change.before.get()) == nullptr)
      updates[volume->status.node].wipes.push_back(wipe_order_for(*volume));
  }
  return updates;
}

AssignmentUpdate AssignmentPublisher::snapshot(const sched::NodeName& node,
                                               const sched::Scheduler& scheduler) const {
  AssignmentUpdate all{.complete = true, .assigned = scheduler.assignments(node)};
  all.configs = scheduler.configs(all.assigned);
  all.peer_lists = peer_lists_.whole(node);
  all.network = network_.whole(node, scheduler);
  for (const sched::Object& object : scheduler.list(sched::kKindOf<sched::PersistentVolume>, {}, {})) {
    const sched::PersistentVolume* volume = volume_to_wipe(&object);
    if (volume != nullptr && volume->status.node == node) all.wipes.push_back(wipe_order_for(*volume));
  }
  return all;
}

}  // namespace picket::agent
