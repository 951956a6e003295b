#include "sched/kinds/volcano_job/controller.h"

#include <deque>

#include "sched/kinds/volcano_job/actions.h"
#include "sched/kinds/volcano_job/apply_plugins.h"
#include "sched/kinds/volcano_job/phases.h"
#include "sched/kinds/volcano_job/policies.h"
#include "sched/kinds/volcano_job/restart_rules.h"
#include "sched/kinds/volcano_job/volumes.h"
#include "sched/lifecycle/pods.h"

namespace picket::sched {
namespace {

constexpr TimerPurpose kJobTimers = controller_timers(kKindOf<VolcanoJob>);

std::optional<Duration> restart_delay_of(const VolcanoJob* job) {
  if (job == nullptr || !job->status.backing_off) return std::nullopt;
  return backoff_after(job->status.retries_in_a_row);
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

// As a timer's detail. The timer of a restart's back-off has none.
std::string detail_of(const Trigger& trigger) {
  return fmt::format("{} {} {:d} {} {}", name_of(trigger.event), trigger.role, trigger.costs_no_retry,
                     name_of(trigger.action), trigger.timeout.count());
}

// Starts or cancels the timers of the policy timeouts that one version of a job has and the other lacks.
void set_policy_timers(Cluster& cluster, const VolcanoJob* these, const VolcanoJob* unless, bool start) {
  if (these == nullptr) return;
  for (const PolicyTimeout& timeout : these->status.timeouts) {
    IndexSet replicas = timeout.replicas;
    if (unless != nullptr) {
      const auto same = std::ranges::find(unless->status.timeouts, timeout.trigger, &PolicyTimeout::trigger);
      if (same != unless->status.timeouts.end()) replicas = replicas.without(same->replicas);
    }
    const auto delay = start ? std::optional(timeout.trigger.timeout) : std::nullopt;
    Timer timer{kJobTimers, these->metadata.created_in, detail_of(timeout.trigger)};
    for (const IndexRange& range : replicas.ranges) {
      for (timer.index = range.begin; timer.index < range.end; ++timer.index)
        set_timer(cluster.timers, timer, cluster.now.boot, delay);
    }
  }
}

void on_timer(Cluster& cluster, const Timer& timer) {
  VolcanoJob job = object_cast<VolcanoJob>(cluster.records().at(timer.subject));
  if (timer.detail.empty()) {
    job.status.backing_off = false;
    return cluster.update(std::move(job));
  }
  const auto timeout = std::ranges::find(job.status.timeouts, timer.detail,
                                         [](const PolicyTimeout& each) { return detail_of(each.trigger); });
  PICKET_CHECK(timeout != job.status.timeouts.end());
  on_policy_timeout(cluster, job, timeout->trigger, timer.index);
}

class VolcanoJobController final : public GangController {
 public:
  [[nodiscard]] std::unique_ptr<Controller> clone() const override {
    return std::make_unique<VolcanoJobController>(*this);
  }

  void observe(Cluster& cluster, const Change& change) override {
    const Object* before = change.before.get();
    const Object* after = change.after.get();
    claims_.observe(change);
    if (holds<Pod>(change.latest())) observe_pod(object_cast<Pod>(before), object_cast<Pod>(after));
    if (holds<VolcanoJob>(change.latest()))
      observe_job(cluster, object_cast<VolcanoJob>(before), object_cast<VolcanoJob>(after));
  }

  void reconcile(Cluster& cluster) override {
    claims_.reconcile(cluster);
    NewReruns reruns;
    while (true) {
      // Events come first, since one may cancel a timer.
      if (!events_.empty()) {
        const PodEvent event = std::move(events_.front());
        events_.pop_front();
        apply_policies(cluster, event, reruns);
      } else if (const std::optional<Timer> timer = cluster.timers.take_due(kJobTimers, cluster.now.boot)) {
        on_timer(cluster, *timer);
      } else {
        return record_reruns(cluster, std::move(reruns));
      }
    }
  }

  [[nodiscard]] bool may_restart(const Object& owner, const Pod& pod, Interruption /*why*/) const override {
    const auto& job = object_cast<VolcanoJob>(owner);
    return is_restartable(job, *std::ranges::find(job.spec.roles, pod.status.replica->role, &Role::name));
  }

  // A replica keeps its latest pod and the one before. While the job goes on, the latest is yet to come.
  void trim_retained_pods(Cluster& cluster, const Object& owner, const Pod& newest) override {
    const std::size_t kept = applies_policies(object_cast<VolcanoJob>(owner).status.state.phase) ? 1 : 2;
    const Replica replica = *newest.status.replica;
    const auto& retained = cluster.gang(replica.job).roles.at(replica.role).retained_pods;
    while (retained.at(replica.index).size() > kept) cluster.erase(*retained.at(replica.index).begin());
  }

  void sync_status(Cluster& cluster, Serial gang) override { advance_job(cluster, gang); }

  [[nodiscard]] Pod make_pod(const Cluster& cluster, Serial gang, const RoleName& role) const override {
    return next_replica(cluster, gang, role);
  }

  void before_binding(Cluster& cluster, Serial gang, const std::vector<PodsPerNode>& plan) override {
    choose_ports(cluster, gang, plan);
  }

  void on_binding(Cluster& cluster, Pod& pod) override { apply_plugins(cluster, pod); }

  void record_result(Cluster& cluster, const Replica& replica, PodPhase outcome) override {
    VolcanoJob job = object_cast<VolcanoJob>(cluster.records().at(replica.job));
    RoleResults& results = job.status.results[replica.role];
    (outcome == PodPhase::kSucceeded ? results.succeeded : results.failed).insert(replica.index);
    cluster.update(std::move(job));
  }

  void on_below_minimum(Cluster& cluster, Serial gang) override { raise_unknown(cluster, gang); }

  void on_node_lost(Cluster& cluster, Serial job, std::string message) override {
    const JobPhase phase = object_cast<VolcanoJob>(cluster.records().at(job)).status.state.phase;
    if (!may_get_pods(phase)) return;
    stop_job(cluster, job, JobPhase::kFailed, {kNodeLost, std::move(message)});
    for (const Serial serial : std::set(cluster.gang(job).pods)) {
      const Pod* pod = cluster.records().resident_pod(serial);
      if (pod != nullptr && pod->status.task == TaskStatus::kUnknown) mark_unreachable(cluster, serial);
    }
  }

 private:
  void observe_job(Cluster& cluster, const VolcanoJob* before, const VolcanoJob* after) {
    const Serial job = (after != nullptr ? after : before)->metadata.created_in;
    if (after == nullptr) with_policies_.erase(job);
    if (before == nullptr && has_policies(after->spec)) with_policies_.insert(job);
    if (before != nullptr && after != nullptr && is_resized(before->spec, after->spec))
      events_.push_back({PodEvent::What::kResized, {job}});
    if (restart_delay_of(before) != restart_delay_of(after))
      set_timer(cluster.timers, {kJobTimers, job}, cluster.now.boot, restart_delay_of(after));
    set_policy_timers(cluster, before, after, /*start=*/false);
    set_policy_timers(cluster, after, before, /*start=*/true);
  }

  void queue_event(PodEvent::What what, const Pod& pod) {
    const Condition* disruption = disruption_of(pod);
    events_.push_back({what, *pod.status.replica, pod.metadata.name, first_exit_code(pod),
                       disruption != nullptr, pod.metadata.created_in,
                       disruption != nullptr ? *disruption : Condition()});
  }

  void observe_pod(const Pod* before, const Pod* after) {
    using enum PodEvent::What;
    const std::optional<Replica>& replica = (after != nullptr ? after : before)->status.replica;
    if (!replica) return;
    // Policies come first, since one may end the job.
    if (with_policies_.contains(replica->job)) observe_for_policies(before, after);
    if (before == nullptr || after == nullptr || !is_deleted(*after) || replica->recorded) return;
    if (!is_deleted(*before) && may_have_run(*before)) queue_event(kInterrupted, *after);
    const std::optional<Teardown>& teardown = after->status.teardown;
    if (!before->status.teardown && teardown && teardown->cause == Cause::kNodeUnreachable)
      queue_event(kUnreachable, *after);
  }

  void observe_for_policies(const Pod* before, const Pod* after) {
    using enum PodEvent::What;
    const Pod& pod = after != nullptr ? *after : *before;
    if (is_slow_to_start(before) != is_slow_to_start(after))
      queue_event(is_slow_to_start(after) ? kPending : kNoLongerPending, pod);
    if (before == nullptr || after == nullptr || is_deleted(*before) || has_outcome(*before)) return;
    if (is_deleted(pod)) {
      if (!pod.status.replica->retired) queue_event(kEvicted, pod);
      return;
    }
    if (has_outcome(pod))
      return queue_event(pod.status.phase == PodPhase::kSucceeded ? kSucceeded : kFailed, pod);
    if (pod.status.phase == PodPhase::kRunning && before->status.phase != PodPhase::kRunning)
      queue_event(kRunning, pod);
    if (restarts_of(pod) > restarts_of(*before)) queue_event(kRestarted, pod);
  }

  std::deque<PodEvent> events_;
  std::set<Serial> with_policies_;
  JobClaims claims_;
};

}  // namespace

std::unique_ptr<Controller> make_volcano_job_controller() { return std::make_unique<VolcanoJobController>(); }

}  // namespace picket::sched
