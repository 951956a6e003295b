#include "sched/kinds/apps/app_pods.h"

#include "base/text.h"
#include "sched/model/pod/exit_reasons.h"
#include "sched/state/resource_accounts.h"

namespace picket::sched {
namespace {

std::int32_t deletion_cost_of(const Pod& pod) {
  const auto found = pod.metadata.annotations.find("controller.kubernetes.io/pod-deletion-cost");
  return found == pod.metadata.annotations.end() ? 0 : parse_integer<std::int32_t>(found->second).value_or(0);
}

AppPod app_pod_of(const Pod& pod) {
  const ManagedPod& managed = *pod.status.managed;
  const bool active = !is_deleted(pod);
  return {.serial = pod.metadata.created_in,
          .ordinal = managed.index,
          .deletion_cost = deletion_cost_of(pod),
          .node = pod.spec.node,
          .revision = managed.revision,
          .active = active,
          .placed = !is_unplaced(pod),
          .ready = active && is_ready(pod),
          .available = active && managed.available,
          .has_been_available = managed.has_been_available,
          .crash_looping = active && !cause_of_backoff(pod.status).empty(),
          .stuck = pod.status.teardown.has_value()};
}

}  // namespace

void AppPods::add(const Pod& pod, std::int32_t count) {
  const AppPod seen = app_pod_of(pod);
  count > 0 ? void(all.emplace(seen.serial, seen)) : void(all.erase(seen.serial));
  if (!seen.active) {
    tally(deleted, seen.serial, count);
    if (!seen.stuck) terminating += count;
    return;
  }
  if (!seen.placed) tally(unplaced, seen.serial, count);
  if (seen.crash_looping) tally(crash_looping, seen.serial, count);
  if (seen.ready) ready += count;
  seen.available ? void(available += count) : tally(unavailable, seen.serial, count);
  restarts += restarts_of(pod) * count;
}

}  // namespace picket::sched
