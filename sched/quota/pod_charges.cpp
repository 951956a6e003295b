#include "sched/quota/pod_charges.h"

namespace picket::sched {

Charges charges_of(const Pod& pod) {
  const bool promised = pod.status.task == TaskStatus::kPipelined;
  const bool releasing = pod.status.task == TaskStatus::kReleasing;
  const bool stuck = pod.status.task == TaskStatus::kReleasingFailed;
  Charges charges{.on_node = {!is_unplaced(pod) && !is_gone(pod), releasing, promised}, .stuck = stuck};
  charges.node = is_unplaced(pod) ? pod.status.promised_node : pod.spec.node;

  if (pod.status.tombstone) return charges;
  // A bare pod was charged when it was created. A controller's is charged when it is bound.
  if (is_unplaced(pod) && is_managed(pod)) {
    charges.quota.pipelined = charges.pod_count.pipelined = promised;
    return charges;
  }
  // A stuck pod is not charged to its quota, where it would block its own replacement.
  charges.quota = {.used = !stuck && !is_gone(pod), .releasing = releasing};
  charges.pod_count = {.used = !(stuck && is_deleted(pod)), .releasing = releasing && is_deleted(pod)};
  return charges;
}

}  // namespace picket::sched
