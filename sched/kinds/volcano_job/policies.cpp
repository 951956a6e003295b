#include "sched/kinds/volcano_job/policies.h"

#include <algorithm>

#include "sched/kinds/volcano_job/actions.h"
#include "sched/kinds/volcano_job/reruns.h"
#include "sched/kinds/volcano_job/restart_rules.h"
#include "sched/lifecycle/node_loss.h"
#include "sched/model/values/duration.h"

namespace picket::sched {
namespace {

bool policy_matches(const Policy& policy, JobEvent event, std::int32_t exit_code) {
  if (policy.exit_code) return event == JobEvent::kPodFailed && policy.exit_code == exit_code;
  // Every pod is pending at first.
  if (event == JobEvent::kPodPending && policy.timeout.value_or(Duration(0)) == Duration(0)) return false;
  return lists_event(policy, event);
}

// A role's policies come before its job's, and the first that matches wins.
const Policy* policy_for(const VolcanoJob& job, const Gang& gang, const PodEvent& pod_event, JobEvent event) {
  const auto first_in = [&](const std::vector<Policy>& policies) -> const Policy* {
    const auto found = std::ranges::find_if(
        policies, [&](const Policy& each) { return policy_matches(each, event, pod_event.exit_code); });
    return found == policies.end() ? nullptr : &*found;
  };
  const RoleName& role = pod_event.replica.role;
  const Policy* own =
      role.empty() ? nullptr : first_in(job.spec.roles.at(gang.roles.at(role).position).policies);
  return own != nullptr ? own : first_in(job.spec.policies);
}

std::string describe_event(JobEvent event, const RoleName& role, const std::string& pod,
                           std::int32_t exit_code) {
  switch (event) {
    case JobEvent::kPodFailed:
      return exit_code == 0 ? fmt::format("pod {} failed", pod)
                            : fmt::format("pod {} exited with status {}", pod, exit_code);
    case JobEvent::kPodEvicted:
      return fmt::format("pod {} was deleted or evicted", pod);
    case JobEvent::kPodPending:
      return fmt::format("pod {} did not start", pod);
    case JobEvent::kTaskCompleted:
      return fmt::format("task {} completed", role);
    case JobEvent::kTaskFailed:
      return fmt::format("the restarts of task {}'s containers reached its maxRetry", role);
    default:
      return "it could not regain its minimum";
  }
}

void raise_event(Cluster& cluster, const PodEvent& pod_event, JobEvent event) {
  const Replica& replica = pod_event.replica;
  const VolcanoJob& stored = object_cast<VolcanoJob>(cluster.records().at(replica.job));
  const Policy* policy = policy_for(stored, cluster.gang(replica.job), pod_event, event);
  if (policy == nullptr) return;
  const Trigger trigger{event, replica.role, pod_event.costs_no_retry, policy->action.value(),
                        policy->timeout.value_or(Duration(0))};
  if (trigger.timeout == Duration(0)) {
    return take_action(cluster, replica.job, trigger, replica.index,
                       describe_event(event, replica.role, pod_event.pod.text, pod_event.exit_code));
  }
  VolcanoJob job = stored;
  std::vector<PolicyTimeout>& timeouts = job.status.timeouts;
  auto same = std::ranges::find(timeouts, trigger, &PolicyTimeout::trigger);
  if (same == timeouts.end()) same = timeouts.insert(same, {trigger});
  same->replicas.insert(replica.index);
  cluster.update(std::move(job));
}

void stop_timeouts(Cluster& cluster, const Replica& replica, std::initializer_list<JobEvent> events) {
  const VolcanoJob& stored = object_cast<VolcanoJob>(cluster.records().at(replica.job));
  if (stored.status.timeouts.empty()) return;
  VolcanoJob job = stored;
  for (PolicyTimeout& each : job.status.timeouts) {
    if (each.trigger.role == replica.role && std::ranges::count(events, each.trigger.event) > 0)
      each.replicas.erase(replica.index);
  }
  std::erase_if(job.status.timeouts, [](const PolicyTimeout& each) { return each.replicas.ranges.empty(); });
  cluster.update(std::move(job));
}

}  // namespace

void raise_unknown(Cluster& cluster, Serial job) {
  raise_event(cluster, {.replica = {job}, .costs_no_retry = true}, JobEvent::kUnknown);
}

void apply_policies(Cluster& cluster, const PodEvent& pod_event, NewReruns& reruns) {
  using enum PodEvent::What;
  const VolcanoJob* job = object_cast<VolcanoJob>(cluster.records().find(pod_event.replica.job));
  if (job == nullptr) return;
  if (pod_event.what == kResized) return apply_resize(cluster, pod_event.replica.job);
  if (pod_event.what == kInterrupted) return note_interruption(cluster, pod_event, reruns);
  if (pod_event.what == kUnreachable) return fail_unless_replaceable(cluster, pod_event.serial, "is silent");
  if (!applies_policies(job->status.state.phase)) return;
  const RoleCount& role = cluster.gang(pod_event.replica.job).roles.at(pod_event.replica.role);
  const std::int32_t max_retry = job->spec.roles.at(role.position).max_retry;
  if (pod_event.replica.index >= role.replicas) return;
  switch (pod_event.what) {
    case kPending:
      return raise_event(cluster, pod_event, JobEvent::kPodPending);
    case kNoLongerPending:
      return stop_timeouts(cluster, pod_event.replica, {JobEvent::kPodPending});
    case kRunning:
      return stop_timeouts(cluster, pod_event.replica, {JobEvent::kPodFailed, JobEvent::kPodEvicted});
    case kRestarted:
      if (max_retry != kRetryForEver && role.restarts >= max_retry)
        raise_event(cluster, pod_event, JobEvent::kTaskFailed);
      return;
    case kSucceeded:
      // It may have been too quick to be seen running.
      stop_timeouts(cluster, pod_event.replica, {JobEvent::kPodFailed, JobEvent::kPodEvicted});
      if (role.succeeded >= role.replicas) raise_event(cluster, pod_event, JobEvent::kTaskCompleted);
      return;
    case kFailed:
      return raise_event(cluster, pod_event, JobEvent::kPodFailed);
    case kEvicted:
      return raise_event(cluster, pod_event, JobEvent::kPodEvicted);
    case kResized:
    case kInterrupted:
    case kUnreachable:
      return;
  }
}

void on_policy_timeout(Cluster& cluster, const VolcanoJob& job, const Trigger& trigger, std::int32_t index) {
  const Serial serial = job.metadata.created_in;
  const std::string pod = fmt::format("{}-{}-{}", job.metadata.name, trigger.role, index);
  stop_timeouts(cluster, {serial, trigger.role, index}, {trigger.event});
  take_action(cluster, serial, trigger, index,
              fmt::format("{} (timeout {})", describe_event(trigger.event, trigger.role, pod, 0),
                          duration_text(trigger.timeout)));
}

}  // namespace picket::sched
