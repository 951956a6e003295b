#include "sched/kinds/batch_job/pod_tally.h"

#include "sched/state/resource_accounts.h"

namespace picket::sched {
namespace {

bool is_terminating(const Pod& pod) {
  return is_deleted(pod) && !has_outcome(pod) && !is_gone(pod) && !pod.status.tombstone &&
         !pod.status.teardown;
}

}  // namespace

bool has_ended(const Pod& pod) {
  return has_outcome(pod) ||
         (is_deleted(pod) && (pod.status.managed->ends_at_deletion || !is_terminating(pod)));
}

void PodTally::add(const Pod& pod, std::int32_t count) {
  const Serial serial = pod.metadata.created_in;
  if (is_retained(pod)) tally(retained, serial, count);
  if (is_terminating(pod)) terminating += count;
  if (has_ended(pod)) return;
  unended += count;
  count > 0 ? occupied.insert(pod.status.managed->index) : occupied.erase(pod.status.managed->index);
  if (is_deleted(pod)) return;
  tally(active, serial, count);
  if (is_unplaced(pod)) tally(unplaced, serial, count);
  if (is_ready(pod)) ready += count;
  if (pod.status.task == TaskStatus::kUnknown) on_silent_nodes += count;
  restarts += restarts_of(pod) * count;
}

}  // namespace picket::sched
