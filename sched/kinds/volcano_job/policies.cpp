#include "sched/kinds/volcano_job/policies.h"

#include <algorithm>

#include "base/check.h"
#include "sched/admission/admission.h"
#include "sched/kinds/volcano_job/actions.h"
#include "sched/kinds/volcano_job/reruns.h"
#include "sched/lifecycle/node_loss.h"
#include "sched/model/pod/restartable.h"
#include "sched/model/values/duration.h"

namespace picket::sched {
namespace {

bool is_set_off(const Policy& policy, JobEvent event, std::int32_t exit_code) {
  if (policy.exit_code) return event == JobEvent::kPodFailed && policy.exit_code == exit_code;
  // Every pod is pending at first.
  if (event == JobEvent::kPodPending && policy.timeout.value_or(Duration(0)) == Duration(0)) return false;
  return lists_event(policy, event);
}

// A role's policies come before its job's, and the first that matches wins.
const Policy* policy_for(const VolcanoJob& job, const Gang& gang, const PodEvent& news, JobEvent event) {
  const auto first_in = [&](const std::vector<Policy>& policies) -> const Policy* {
    const auto found = std::ranges::find_if(
        policies, [&](const Policy& each) { return is_set_off(each, event, news.exit_code); });
    return found == policies.end() ? nullptr : &*found;
  };
  const RoleName& role = news.replica.role;
  const Policy* own =
      role.empty() ? nullptr : first_in(job.spec.roles.at(gang.roles.at(role).position).policies);
  return own != nullptr ? own : first_in(job.spec.policies);
}

std::string account_of(JobEvent event, const RoleName& role, const std::string& pod, std::int32_t exit_code) {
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

void raise_event(Cluster& cluster, const PodEvent& news, JobEvent event) {
  const Replica& replica = news.replica;
  const VolcanoJob& stored = object_cast<VolcanoJob>(cluster.records().at(replica.job));
  const Policy* policy = policy_for(stored, cluster.gangs().at(replica.job), news, event);
  if (policy == nullptr) return;
  const Trigger trigger{event, replica.role, news.excused, policy->action.value(),
                        policy->timeout.value_or(Duration(0))};
  if (trigger.timeout == Duration(0)) {
    return take_action(cluster, replica.job, trigger, replica.index,
                       account_of(event, replica.role, news.pod.text, news.exit_code));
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

void heed(Cluster& cluster, const PodEvent& news, NewReruns& reruns) {
  using enum PodEvent::What;
  const VolcanoJob* job = object_cast<VolcanoJob>(cluster.records().find(news.replica.job));
  if (job == nullptr) return;
  if (news.what == kResized) return fit_to_size(cluster, news.replica.job);
  if (news.what == kInterrupted) return note_interruption(cluster, news, reruns);
  if (news.what == kGivenUp) return fail_unless_replaceable(cluster, news.serial, "is silent");
  if (!applies_policies(job->status.state.phase)) return;
  const RoleCount& role = cluster.gangs().at(news.replica.job).roles.at(news.replica.role);
  const std::int32_t max_retry = job->spec.roles.at(role.position).max_retry;
  if (news.replica.index >= role.replicas) return;
  switch (news.what) {
    case kPending:
      return raise_event(cluster, news, JobEvent::kPodPending);
    case kNoLongerPending:
      return stop_timeouts(cluster, news.replica, {JobEvent::kPodPending});
    case kRunning:
      return stop_timeouts(cluster, news.replica, {JobEvent::kPodFailed, JobEvent::kPodEvicted});
    case kRestarted:
      if (max_retry != kRetryForEver && role.restarts >= max_retry)
        raise_event(cluster, news, JobEvent::kTaskFailed);
      return;
    case kSucceeded:
      // It may have been too quick to be seen running.
      stop_timeouts(cluster, news.replica, {JobEvent::kPodFailed, JobEvent::kPodEvicted});
      if (role.succeeded >= role.replicas) raise_event(cluster, news, JobEvent::kTaskCompleted);
      return;
    case kFailed:
      return raise_event(cluster, news, JobEvent::kPodFailed);
    case kEvicted:
      return raise_event(cluster, news, JobEvent::kPodEvicted);
    case kResized:
    case kInterrupted:
    case kGivenUp:
      return;
  }
}

void discard_job(Cluster& cluster, Serial serial) {
  const Object job = cluster.records().at(serial);
  const Verdict<> removed = remove_object(cluster, job, {});
  PICKET_CHECK(removed.has_value());
}

// The mark is never stored: it is how the event log tells this from a caller's delete.
void prune_job(Cluster& cluster, Serial serial) {
  VolcanoJob job = object_cast<VolcanoJob>(cluster.records().at(serial));
  job.status.pruned = true;
  cluster.update(std::move(job));
  discard_job(cluster, serial);
}

void ring(Cluster& cluster, const JobTimer& timer) {
  if (timer.purpose == JobTimer::For::kExpiry) return discard_job(cluster, timer.job);
  VolcanoJob job = object_cast<VolcanoJob>(cluster.records().at(timer.job));
  if (timer.purpose == JobTimer::For::kBackoff) {
    job.status.backing_off = false;
    return cluster.update(std::move(job));
  }
  const Trigger& trigger = timer.trigger;
  const std::string pod = fmt::format("{}-{}-{}", job.metadata.name, trigger.role, timer.index);
  stop_timeouts(cluster, {timer.job, trigger.role, timer.index}, {trigger.event});
  take_action(cluster, timer.job, trigger, timer.index,
              fmt::format("{} (timeout {})", account_of(trigger.event, trigger.role, pod, 0),
                          duration_text(trigger.timeout)));
}

}  // namespace

void tend_jobs(Cluster& cluster) {
  NewReruns reruns;
  while (true) {
    // News comes first, since it may stop a timer.
    if (const std::optional<PodEvent> news = cluster.jobs.take_news()) {
      heed(cluster, *news, reruns);
    } else if (const std::optional<JobTimer> timer = cluster.jobs.take_due(cluster.now.boot)) {
      ring(cluster, *timer);
    } else if (const std::optional<Serial> job = cluster.jobs.surplus()) {
      prune_job(cluster, *job);
    } else {
      return record_reruns(cluster, std::move(reruns));
    }
  }
}

void raise_unknown(Cluster& cluster, Serial job) {
  raise_event(cluster, {.replica = {job}, .excused = true}, JobEvent::kUnknown);
}

}  // namespace picket::sched
