#include "agent/leader/commit/effects.h"

#include "agent/cluster/records.h"
#include "base/log.h"

namespace picket::agent {
namespace {

std::optional<sched::Assignment> assignment_in(const sched::Object* object) {
  const auto* pod = object_cast<sched::Pod>(object);
  return pod != nullptr ? sched::assignment_of(*pod) : std::nullopt;
}

const sched::Teardown* teardown_in(const sched::Object* object) {
  const auto* pod = object_cast<sched::Pod>(object);
  return pod != nullptr && pod->status.teardown ? &*pod->status.teardown : nullptr;
}

const sched::Condition* disruption_in(const sched::Object* object) {
  const auto* pod = object_cast<sched::Pod>(object);
  return pod != nullptr ? sched::disruption_of(*pod) : nullptr;
}

void log_eviction(const sched::Change& change) {
  const sched::Condition* disruption = disruption_in(change.after.get());
  if (disruption == nullptr || disruption_in(change.before.get()) != nullptr) return;
  const auto& pod = object_cast<sched::Pod>(*change.after);
  log::info("pod {}/{} on {} is {}", pod.metadata.name_space, pod.metadata.name, pod.spec.node,
            disruption->message);
}

}  // namespace

store::Batch records_for(const std::vector<sched::Change>& changes) {
  store::Batch batch;
  add_records(changes, batch);
  return batch;
}

void add_records(const std::vector<sched::Change>& changes, store::Batch& batch) {
  for (const sched::Change& change : changes) {
    if (change.after) {
      batch.puts.push_back(record_of(*change.after));
    } else {
      batch.deletes.push_back(key_of(*change.before));
    }
  }
}

std::map<sched::NodeName, AssignmentUpdate> assignment_updates(const std::vector<sched::Change>& changes,
                                                               const sched::Scheduler& scheduler) {
  std::map<sched::NodeName, AssignmentUpdate> updates;
  for (const sched::Change& change : changes) {
    const std::optional<sched::Assignment> before = assignment_in(change.before.get());
    const std::optional<sched::Assignment> after = assignment_in(change.after.get());
    if (before && (!after || after->task != before->task))
      updates[before->node].withdrawn.push_back(before->task);
    if (after && after != before)
      updates[after->node].assigned.push_back(scheduler.assignment(object_cast<sched::Pod>(*change.after)));
  }
  for (const sched::Assignment& again : scheduler.assignments_to_resend(changes))
    updates[again.node].assigned.push_back(again);
  for (auto& [node, each] : updates) each.configs = scheduler.configs(each.assigned);
  return updates;
}

std::set<sched::Ref> touched_by(const std::vector<sched::Change>& changes) {
  std::set<sched::Ref> touched;
  for (const sched::Change& change : changes) {
    touched.insert(sched::ref_of(change.latest()));
    if (std::optional<sched::Ref> owner = sched::owner_ref_of(change.latest()))
      touched.insert(std::move(*owner));
  }
  return touched;
}

void log_notable(const std::vector<sched::Change>& changes, WallTime now) {
  for (const sched::Change& change : changes) {
    log_eviction(change);
    const sched::Teardown* before = teardown_in(change.before.get());
    const sched::Teardown* after = teardown_in(change.after.get());
    if ((before == nullptr) == (after == nullptr)) continue;
    const auto& pod = object_cast<sched::Pod>(change.latest());
    if (after != nullptr) {
      log::warning("pod {}/{} on {} is stuck ({}): {}", pod.metadata.name_space, pod.metadata.name,
                   pod.spec.node, name_of(after->cause), after->remedy);
    } else {
      const std::chrono::duration<double> lasted = std::max(now - before->since.value_or(now), Duration(0));
      log::info("pod {}/{} is no longer stuck, after {:.1f}s", pod.metadata.name_space, pod.metadata.name,
                lasted.count());
    }
  }
}

}  // namespace picket::agent
