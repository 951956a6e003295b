#include "sched/lifecycle/node_loss.h"

#include <algorithm>

#include "sched/lifecycle/pods.h"
#include "sched/lifecycle/readiness.h"
#include "sched/lifecycle/start_barrier.h"
#include "sched/place/claims.h"
#include "sched/preempt/victim_set.h"
#include "sched/state/taint_timers.h"

namespace picket::sched {
namespace {

// Then the members on silent nodes are all above the minimum.
bool keeps_minimum_in_touch(const Gang& gang) {
  const auto has_enough = [](const auto& role) {
    return role.second.ready - role.second.unknown >= role.second.minimum;
  };
  return gang.members.ready - gang.members.unknown >= std::max(gang.minimum, 1) &&
         std::ranges::all_of(gang.roles, has_enough);
}

bool has_members_in_touch(const Gang& gang) {
  return gang.members.ready > gang.members.succeeded + gang.members.unknown;
}

bool opts_in_to_replacement(const PodSpec& spec) {
  const PlacementRules rules{.tolerations = spec.tolerations};
  return tolerates_unreachable(spec) &&
         rules.toleration_time({kUnreachableTaint, "", TaintEffect::kNoExecute});
}

bool is_replaceable(const Cluster& cluster, Serial gang, const Pod& pod) {
  return is_managed(pod) && (!may_have_run(pod) || opts_in_to_replacement(pod.spec) ||
                             cluster.may_restart(pod, Interruption::kNodeLoss) ||
                             (pod.status.replica && keeps_minimum_in_touch(cluster.gang(gang))));
}

// When to look again at a pod that has the default toleration. Nothing if its wait is over.
std::optional<Instant> next_review(const Cluster& cluster, Serial gang, const Pod& pod,
                                   Instant silent_since) {
  if (tolerates_unreachable(pod.spec) || has_members_in_touch(cluster.gang(gang))) return std::nullopt;
  const Instant soon = cluster.now.boot + kDefaultUnreachableToleration;
  if (is_replaceable(cluster, gang, pod)) {
    // A pod that can run nowhere else gains nothing from being replaced.
    const bool tied = pod.status.pinned || pod.spec.node_selector.contains(kHostnameLabel) ||
                      is_tied_by_claim(cluster.records(), pod);
    return tied ? std::optional(soon) : std::nullopt;
  }
  // Nobody waits for the end of a bare pod that always restarts, and nothing would make it again.
  if (!is_managed(pod) && !ends_by_itself(pod.spec)) return soon;
  const Instant deadline = silent_since + kNodeLostAfter;
  return deadline > cluster.now.boot ? std::optional(std::min(soon, deadline)) : std::nullopt;
}

// The pod's record stays, with the cause, and its node is told to stop it.
void fail_pod(Cluster& cluster, Serial serial, const std::string& message) {
  const Pod* stored = object_cast<Pod>(cluster.records().find(serial));
  if (stored == nullptr || !is_live(*stored)) return;
  if (waits_at_barrier(*stored)) return cancel_start(cluster, serial, std::nullopt);
  Pod pod = *stored;
  const bool silent = pod.status.task == TaskStatus::kUnknown;
  if (!silent) pod.status.task = TaskStatus::kReleasing;
  pod.status.phase = PodPhase::kFailed;
  pod.status.reason = kNodeLost;
  pod.status.message = message;
  update_readiness(pod, cluster.now.wall);
  cluster.update(std::move(pod));
  if (silent) mark_unreachable(cluster, serial);
}

}  // namespace

void on_toleration_expired(Cluster& cluster, const Timer& due) {
  const Instant since = cluster.timers.find(due)->since;
  const Pod& pod = cluster.records().pod(due.subject);
  const Serial gang = cluster.gang_of(due.subject);
  if (const std::optional<Instant> review = next_review(cluster, gang, pod, since))
    return cluster.timers.set(due, *review, since);
  if (!is_replaceable(cluster, gang, pod)) {
    const Seconds silence = std::chrono::floor<Seconds>(cluster.now.boot - since);
    return fail_unless_replaceable(cluster, due.subject, fmt::format("was silent for {}s", silence.count()));
  }
  const std::string why = fmt::format("evicted: node {} is unreachable", pod.spec.node);
  evict_pod(cluster, due.subject, {"DeletionByTaintManager", why}, std::nullopt);
  // The node cannot hear of its grace period, so the replacement does not wait for that too.
  mark_unreachable(cluster, due.subject);
}

void fail_unless_replaceable(Cluster& cluster, Serial serial, const std::string& cause) {
  const Pod* pod = object_cast<Pod>(cluster.records().find(serial));
  if (pod == nullptr || has_outcome(*pod)) return;
  // Whoever deletes a pod by hand asks for its replacement.
  if (is_deleted(*pod) && disruption_of(*pod) == nullptr) return;
  const Serial gang = cluster.gang_of(serial);
  if (!cluster.has_gang(gang) || is_replaceable(cluster, gang, *pod)) return;
  const std::string message = fmt::format("node {} {}, and pod {} may still be running there", pod->spec.node,
                                          cause, pod->metadata.name);
  if (pod->status.replica)
    return cluster.gang_controller(gang).on_node_lost(cluster, gang, message + ", so it is not run again");
  const std::set<Serial> pods =
      keeps_minimum_in_touch(cluster.gang(gang)) ? std::set{serial} : cluster.gang(gang).pods;
  for (const Serial each : pods) fail_pod(cluster, each, message);
}

}  // namespace picket::sched
