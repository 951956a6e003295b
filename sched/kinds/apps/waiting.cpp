#include "sched/kinds/apps/waiting.h"

#include "sched/explain/image_pulls.h"
#include "sched/explain/silent_nodes.h"
#include "sched/kinds/apps/conditions.h"
#include "sched/model/pod/exit_reasons.h"
#include "sched/place/claims.h"

namespace picket::sched {
namespace {

WaitingReason about_pod(const Pod& pod, std::string reason, std::string_view what) {
  return {std::move(reason), fmt::format("pod {}: {}", pod.metadata.name, what)};
}

std::string outlook_of_silent(const Cluster& cluster, const Pod& pod) {
  const std::string silence = fmt::format("node {} is silent", pod.spec.node);
  if (is_tied_by_claim(cluster.records(), pod))
    return fmt::format("{}, and pod {} waits for it, since that node has the pod's volume", silence,
                       pod.metadata.name);
  const bool is_timed = !cluster.timers.running(TimerPurpose::kToleration, pod.metadata.created_in).empty();
  if (is_timed && !pod.status.pinned && !pod.spec.node_selector.contains(kHostnameLabel))
    return fmt::format("{}; pod {} is evicted if that lasts", silence, pod.metadata.name);
  return silent_node_of(cluster, {pod.metadata.created_in});
}

// The pods must have one that is unavailable.
WaitingReason why_unavailable(View& view, const AppPods& pods) {
  const Cluster& cluster = view.cluster();
  if (!pods.crash_looping.empty()) {
    const Pod& pod = cluster.records().pod(*pods.crash_looping.begin());
    return about_pod(pod, "CrashLoopBackOff", cause_of_backoff(pod.status));
  }
  if (std::string pull = pull_in(cluster, pods.unavailable); !pull.empty())
    return {kPulling, std::move(pull)};
  if (!pods.unplaced.empty()) {
    const Serial first = *pods.unplaced.begin();
    if (std::optional<Explanation> why = view.explain(cluster.gang_of(first)))
      return about_pod(cluster.records().pod(first), std::move(why->reason), why->message);
  }
  for (const Serial serial : pods.unavailable) {
    const Pod* pod = cluster.records().resident_pod(serial);
    if (pod != nullptr && pod->status.phase == PodPhase::kUnknown)
      return {kNodeSilent, outlook_of_silent(cluster, *pod)};
  }
  const Pod& pod = cluster.records().pod(*pods.unavailable.begin());
  if (has_outcome(pod)) return about_pod(pod, "PodFailed", cause_of_failure(pod.status));
  if (is_ready(pod)) return about_pod(pod, kMinReadyWait, "it is ready, and must stay so for a while");
  if (!has_started(pod)) return about_pod(pod, "Starting", "it is starting");
  const auto ready = std::ranges::find(pod.status.conditions, "Ready", &Condition::type);
  return about_pod(pod, "NotReady", ready->message.empty() ? "it is not ready" : ready->message);
}

WaitingReason why_not_replaced(const Pod& pod) {
  if (!pod.status.teardown) return about_pod(pod, "PodsTerminating", "it is replaced once it has stopped");
  return about_pod(pod, "ReleasingFailed",
                   fmt::format("it may still be running ({}), so it is not replaced. {}",
                               name_of(pod.status.teardown->cause), pod.status.teardown->remedy));
}

}  // namespace

std::optional<WaitingReason> why_app_waits(View& view, const AppStatus& status,
                                           const std::vector<const AppPods*>& sets) {
  if (const Condition* failure = condition_of(status, AppCondition::kReplicaFailure))
    return WaitingReason{failure->reason, failure->message};
  for (const AppPods* pods : sets) {
    if (!pods->unavailable.empty()) return why_unavailable(view, *pods);
  }
  for (const AppPods* pods : sets) {
    if (status.pods < status.wanted && !pods->deleted.empty())
      return why_not_replaced(view.cluster().records().pod(*pods->deleted.rbegin()));
  }
  return std::nullopt;
}

}  // namespace picket::sched
