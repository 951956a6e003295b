#include "sched/kinds/batch_job/controller.h"

#include <algorithm>

#include "sched/kinds/batch_job/conditions.h"
#include "sched/kinds/batch_job/pod_template.h"
#include "sched/kinds/batch_job/policies.h"

namespace picket::sched {
namespace {

constexpr TimerPurpose kBatchJobTimers = controller_timers(kKindOf<BatchJob>);
// The details of its timers.
constexpr const char* kDeadlineTimer = "deadline";
constexpr const char* kBackoffTimer = "backoff";
constexpr const char* kIndexBackoffTimer = "index";

// The start and the length of the deadline. Nothing while none runs.
std::optional<std::pair<WallTime, Seconds>> running_deadline(const BatchJob* job) {
  if (job == nullptr || !job->spec.deadline || !job->status.started_at || outcome_of(job->status) != nullptr)
    return std::nullopt;
  if (condition_of(job->status, JobCondition::kSuspended) != nullptr) return std::nullopt;
  return std::pair(*job->status.started_at, *job->spec.deadline);
}

// By the wall clock, so that a change of leader does not extend it; but in full if the clock was not set.
Duration time_left(WallTime start, Seconds length, WallTime now) {
  return length -
         (start < kClockSetFrom ? Duration(0) : std::clamp<Duration>(now - start, Duration(0), length));
}

// Each new failure starts the back-off again.
void time_backoff(Cluster& cluster, const Timer& timer, const Retry* before, const Retry* after) {
  if (after == nullptr || !after->backing_off) {
    if (before != nullptr && before->backing_off) cluster.timers.cancel(timer);
  } else if (before == nullptr || *before != *after) {
    set_timer(cluster.timers, timer, cluster.now.boot, backoff_of(*after));
  }
}

const Retry* retry_of(const BatchJob* job, std::int32_t index) {
  if (job == nullptr) return nullptr;
  const auto found = job->status.retry_by_index.find(index);
  return found == job->status.retry_by_index.end() ? nullptr : &found->second;
}

// The pod as it would be after an eviction.
Pod as_evicted(const Pod& pod) {
  constexpr std::int32_t kTerminatedStatus = 143;
  Pod evicted;
  evicted.status.conditions.push_back({kDisruptionTarget, "True"});
  for (const Container& container : pod.spec.containers)
    evicted.status.containers.push_back(
        {container.name, {.terminated = ContainerTerminated{kTerminatedStatus}}});
  return evicted;
}

}  // namespace

std::unique_ptr<Controller> BatchJobController::clone() const {
  return std::make_unique<BatchJobController>(*this);
}

void BatchJobController::observe(Cluster& cluster, const Change& change) {
  const Object& object = change.latest();
  if (const auto* pod = object_cast<Pod>(&object); pod != nullptr && pod->status.managed)
    observe_pod(cluster, change);
  if (holds<BatchJob>(object))
    observe_job(cluster, object_cast<BatchJob>(change.before.get()),
                object_cast<BatchJob>(change.after.get()));
  // Groups and quotas decide how many pods a job creates ahead.
  const auto review = [&](Serial job) {
    if (!tallies_.at(job).unplaced.empty()) dirty_.insert(job);
  };
  if (holds<PodGroup>(object)) {
    const Ref group = ref_of(object);
    for (auto each = jobs_by_group_.lower_bound({group, {}});
         each != jobs_by_group_.end() && each->first == group; ++each)
      review(each->second);
  } else if (holds<ResourceQuota>(object) && !tallies_.empty()) {
    for (const Serial job : cluster.records().list(kKindOf<BatchJob>, metadata_of(object).name_space))
      review(job);
  }
}

void BatchJobController::observe_job(Cluster& cluster, const BatchJob* before, const BatchJob* after) {
  const Serial job = (after != nullptr ? after : before)->metadata.created_in;
  if (const std::optional<Ref> group = before != nullptr ? group_of_pods(*before) : std::nullopt)
    jobs_by_group_.erase({*group, job});
  if (const std::optional<Ref> group = after != nullptr ? group_of_pods(*after) : std::nullopt)
    jobs_by_group_.emplace(*group, job);
  if (after == nullptr) {
    cluster.timers.cancel_all(kBatchJobTimers, job);
    tallies_.erase(job);
    inputs_.erase(job);
    dirty_.erase(job);
    short_of_state_.erase(job);
    return;
  }
  tallies_.try_emplace(job);
  if (!after->status.finished_in) dirty_.insert(job);

  if (const auto deadline = running_deadline(after); deadline != running_deadline(before)) {
    set_timer(cluster.timers, {kBatchJobTimers, job, kDeadlineTimer}, cluster.now.boot,
              deadline ? std::optional(time_left(deadline->first, deadline->second, cluster.now.wall))
                       : std::nullopt);
  }
  time_backoff(cluster, {kBatchJobTimers, job, kBackoffTimer},
               before != nullptr ? &before->status.retry : nullptr, &after->status.retry);
  for (const BatchJob* version : {before, after}) {
    if (version == nullptr) continue;
    for (const auto& [index, retry] : version->status.retry_by_index)
      time_backoff(cluster, {kBatchJobTimers, job, kIndexBackoffTimer, index}, retry_of(before, index),
                   retry_of(after, index));
  }
}

// A pod is counted in the step that ends it, and that step is stored whole. So no mark on the pod is needed.
void BatchJobController::observe_pod(const Cluster& cluster, const Change& change) {
  const Object* owner = cluster.find_owner(object_cast<Pod>(change.latest()));
  if (owner == nullptr || !holds<BatchJob>(*owner)) return;
  const Serial job = metadata_of(*owner).created_in;
  const Pod* before = object_cast<Pod>(change.before.get());
  const Pod* after = object_cast<Pod>(change.after.get());
  PodTally& tally = tallies_.at(job);
  if (before != nullptr) tally.add(*before, -1);
  if (after != nullptr) tally.add(*after, 1);

  if (!object_cast<BatchJob>(*owner).status.finished_in) dirty_.insert(job);
  const bool ends = before != nullptr && !has_ended(*before) && (after == nullptr || has_ended(*after));
  if (ends && !is_retired(*before))
    inputs_[job].ended_pods.push_back(change.after ? change.after : change.before);
}

void BatchJobController::reconcile(Cluster& cluster) {
  while (const std::optional<Timer> due = cluster.timers.take_due(kBatchJobTimers, cluster.now.boot)) {
    JobInputs& inputs = inputs_[due->subject];
    if (due->detail == kDeadlineTimer) inputs.past_deadline = true;
    if (due->detail == kBackoffTimer) inputs.backoff_over = true;
    if (due->detail == kIndexBackoffTimer) inputs.indexes_past_backoff.push_back(due->index);
  }
  if (std::exchange(state_releases_, cluster.state_size.releases()) != cluster.state_size.releases()) {
    for (const Serial job : std::exchange(short_of_state_, {})) dirty_.insert(job);
  }
  while (!inputs_.empty() || (!dirty_.empty() && !cluster.budget.is_spent())) {
    const Serial serial = inputs_.empty() ? *dirty_.begin() : inputs_.begin()->first;
    const JobInputs inputs = inputs_.empty() ? JobInputs() : std::move(inputs_.extract(serial).mapped());
    dirty_.erase(serial);
    cluster.shrink_caches();
    const auto& job = object_cast<BatchJob>(cluster.records().at(serial));
    if (!job.status.finished_in &&
        sync_job(cluster, job, tallies_.at(serial), inputs) == SyncOutcome::kShortOfState)
      short_of_state_.insert(serial);
  }
}

bool BatchJobController::may_restart(const Object& owner, const Pod& pod, Interruption why) const {
  const auto& job = object_cast<BatchJob>(owner);
  const BatchJobSpec& spec = job.spec;
  // The author wants no replacement while the old pod may still run.
  if (why == Interruption::kNodeLoss && spec.replacement == ReplacementPolicy::kFailed) return false;
  const FailureAction action = judge_failure(spec, as_evicted(pod)).action;
  if (action != FailureAction::kCount) return action == FailureAction::kIgnore;

  const Retry* retry = retry_of(&job, pod.status.managed->index);
  if ((retry != nullptr ? retry->failures : 0) >= spec.backoff_limit_per_index.value_or(INT32_MAX))
    return false;
  // One reclaim may take all of a job's pods, and must not fail the job.
  const PodTally& pods = pods_of(job.metadata);
  const std::int64_t lost =
      why == Interruption::kReclaim ? std::ssize(pods.active) - std::ssize(pods.unplaced) : 1;
  return job.status.failed + lost <= *spec.backoff_limit;
}

void BatchJobController::trim_retained_pods(Cluster& cluster, const Object& owner, const Pod& /*newest*/) {
  const std::set<Serial>& retained = tallies_.at(metadata_of(owner).created_in).retained;
  const std::int64_t kept = std::int64_t{2} * std::max(*object_cast<BatchJob>(owner).spec.parallelism, 1);
  while (std::ssize(retained) > kept) cluster.erase(*retained.begin());
}

}  // namespace picket::sched
