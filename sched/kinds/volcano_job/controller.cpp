#include "sched/kinds/volcano_job/controller.h"

#include <algorithm>

#include "sched/state/resource_accounts.h"

namespace picket::sched {
namespace {

std::optional<Duration> restart_delay_of(const VolcanoJob* job) {
  if (job == nullptr || !job->status.backing_off) return std::nullopt;
  return backoff_after(job->status.retries_in_a_row);
}

std::optional<Duration> time_to_live_of(const VolcanoJob* job) {
  if (job == nullptr || !is_finished(job->status.state.phase) || !job->spec.time_to_live) return std::nullopt;
  return *job->spec.time_to_live;
}

bool has_policies(const VolcanoJobSpec& spec) {
  return !spec.policies.empty() ||
         std::ranges::any_of(spec.roles, [](const Role& role) { return !role.policies.empty(); });
}

bool is_resized(const VolcanoJobSpec& before, const VolcanoJobSpec& after) {
  const auto size = [](const Role& role) { return std::pair(role.replicas, role.min_available); };
  return before.min_available != after.min_available ||
         !std::ranges::equal(before.roles, after.roles, {}, size, size);
}

// A pod that waits for another task is pending on purpose.
bool is_slow_to_start(const Pod* pod) {
  return pod != nullptr && pod->status.phase == PodPhase::kPending && !is_deleted(*pod) && !is_gated(*pod);
}

std::int32_t first_exit_code(const Pod& pod) {
  const std::vector<ContainerStatus>& containers = pod.status.containers;
  if (containers.empty() || !containers.front().state.terminated) return 0;
  return containers.front().state.terminated->exit_code;
}

}  // namespace

void JobBook::follow(const VolcanoJob* before, const VolcanoJob* after, Instant now) {
  const Serial job = (after != nullptr ? after : before)->metadata.created_in;
  if (after == nullptr) with_policies_.erase(job);
  if (before == nullptr && has_policies(after->spec)) with_policies_.insert(job);
  if (before != nullptr) count_finished(*before, -1);
  if (after != nullptr) count_finished(*after, 1);
  if (before != nullptr && after != nullptr && is_resized(before->spec, after->spec))
    news_.push_back({PodEvent::What::kResized, {job}});

  if (restart_delay_of(before) != restart_delay_of(after))
    set_timer({job, JobTimer::For::kBackoff}, restart_delay_of(after), now);
  if (time_to_live_of(before) != time_to_live_of(after))
    set_timer({job, JobTimer::For::kExpiry}, time_to_live_of(after), now);
  set_policy_timers(before, after, std::nullopt);
  set_policy_timers(after, before, now);
}

void JobBook::count_finished(const VolcanoJob& job, std::int32_t count) {
  if (!is_finished(job.status.state.phase)) return;
  const NamespaceName& name = job.metadata.name_space;
  if (job.spec.time_to_live) {
    awaiting_expiry_[name] += count;
    if (awaiting_expiry_[name] == 0) awaiting_expiry_.erase(name);
    return;
  }
  std::set<std::pair<Revision, Serial>>& jobs = finished_[name];
  finished_counts_.erase({std::ssize(jobs), name});
  tally(jobs, {job.status.finished_in, job.metadata.created_in}, count);
  jobs.empty() ? void(finished_.erase(name)) : void(finished_counts_.emplace(std::ssize(jobs), name));
}

// Starts, or with no `start` stops, the timers that one version of a job has and the other lacks.
void JobBook::set_policy_timers(const VolcanoJob* these, const VolcanoJob* unless,
                                std::optional<Instant> start) {
  if (these == nullptr) return;
  for (const PolicyTimeout& timeout : these->status.timeouts) {
    IndexSet replicas = timeout.replicas;
    if (unless != nullptr) {
      const auto same = std::ranges::find(unless->status.timeouts, timeout.trigger, &PolicyTimeout::trigger);
      if (same != unless->status.timeouts.end()) replicas = replicas.without(same->replicas);
    }
    const auto delay = start ? std::optional(timeout.trigger.timeout) : std::nullopt;
    for (const IndexRange& range : replicas.ranges) {
      for (std::int32_t index = range.begin; index < range.end; ++index) {
        set_timer({these->metadata.created_in, JobTimer::For::kPolicy, timeout.trigger, index}, delay,
                  start.value_or(Instant()));
      }
    }
  }
}

void JobBook::tell(PodEvent::What what, const Pod& pod) {
  const Condition* disruption = disruption_of(pod);
  news_.push_back({what, *pod.status.replica, pod.metadata.name, first_exit_code(pod), disruption != nullptr,
                   pod.metadata.created_in, disruption != nullptr ? *disruption : Condition()});
}

void JobBook::follow(const Pod* before, const Pod* after) {
  using enum PodEvent::What;
  const std::optional<Replica>& replica = (after != nullptr ? after : before)->status.replica;
  if (!replica) return;
  // Policies come first, since one may end the job.
  if (with_policies_.contains(replica->job)) follow_for_policies(before, after);
  if (before == nullptr || after == nullptr || !is_deleted(*after) || replica->recorded) return;
  if (!is_deleted(*before) && may_have_run(*before)) tell(kInterrupted, *after);
  const std::optional<Teardown>& teardown = after->status.teardown;
  if (!before->status.teardown && teardown && teardown->cause == Cause::kNodeUnreachable)
    tell(kGivenUp, *after);
}

void JobBook::follow_for_policies(const Pod* before, const Pod* after) {
  using enum PodEvent::What;
  const Pod& pod = after != nullptr ? *after : *before;
  if (is_slow_to_start(before) != is_slow_to_start(after))
    tell(is_slow_to_start(after) ? kPending : kNoLongerPending, pod);
  if (before == nullptr || after == nullptr || is_deleted(*before) || has_outcome(*before)) return;
  if (is_deleted(pod)) {
    if (!pod.status.replica->retired) tell(kEvicted, pod);
    return;
  }
  if (has_outcome(pod)) return tell(pod.status.phase == PodPhase::kSucceeded ? kSucceeded : kFailed, pod);
  if (pod.status.phase == PodPhase::kRunning && before->status.phase != PodPhase::kRunning)
    tell(kRunning, pod);
  if (restarts_of(pod) > restarts_of(*before)) tell(kRestarted, pod);
}

std::optional<PodEvent> JobBook::take_news() {
  if (news_.empty()) return std::nullopt;
  PodEvent first = std::move(news_.front());
  news_.pop_front();
  return first;
}

void JobBook::set_timer(const JobTimer& timer, std::optional<Duration> delay, Instant now) {
  if (const auto old = deadlines_.extract(timer)) due_.erase({old.mapped(), timer});
  if (!delay) return;
  deadlines_.emplace(timer, now + *delay);
  due_.emplace(now + *delay, timer);
}

std::optional<JobTimer> JobBook::take_due(Instant now) {
  if (due_.empty() || due_.begin()->first > now) return std::nullopt;
  JobTimer timer = due_.begin()->second;
  set_timer(timer, std::nullopt, now);
  return timer;
}

std::optional<Serial> JobBook::surplus() const {
  if (finished_counts_.empty() || finished_counts_.rbegin()->first <= finished_kept) return std::nullopt;
  return finished_.at(finished_counts_.rbegin()->second).begin()->second;
}

std::int32_t JobBook::awaiting_expiry(const NamespaceName& name_space) const {
  const auto found = awaiting_expiry_.find(name_space);
  return found == awaiting_expiry_.end() ? 0 : found->second;
}

std::optional<Instant> JobBook::wake_at() const {
  if (due_.empty()) return std::nullopt;
  return due_.begin()->first;
}

}  // namespace picket::sched
