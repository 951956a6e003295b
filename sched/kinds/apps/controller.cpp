#include "sched/kinds/apps/controller.h"

#include "sched/kinds/apps/pod_control.h"
#include "sched/model/descriptor.h"
#include "sched/model/pod/exit_reasons.h"

namespace picket::sched {
namespace {

// A container with no readiness probe is ready as soon as it starts, even if it is about to crash.
constexpr Seconds kMinReadyInRollout{3};

enum class PodWait : std::uint8_t { kNone, kToBeAvailable, kToBeReplaced };

PodWait wait_of(const Pod* pod) {
  if (pod == nullptr || is_deleted(*pod)) return PodWait::kNone;
  if (has_outcome(*pod)) return PodWait::kToBeReplaced;
  return is_ready(*pod) && !pod->status.managed->available ? PodWait::kToBeAvailable : PodWait::kNone;
}

Seconds length_of_wait(const Pod& pod, const Object& app) {
  const ReadApp parts = *read_app(app);
  if (has_outcome(pod)) return backoff_after(parts.status->failures + 1);
  const auto is_probed = [](const Container& each) { return static_cast<bool>(each.readiness); };
  const bool unproven =
      pod.status.managed->in_rollout && !std::ranges::all_of(pod.spec.containers, is_probed);
  return std::max(parts.spec->min_ready.value_or(Seconds(0)), unproven ? kMinReadyInRollout : Seconds(0));
}

// Empty unless the deletion of this pod makes its replacement a rerun.
std::string cause_of_loss(const Pod& pod) {
  if (const Condition* disruption = disruption_of(pod))
    return fmt::format("pod {} was {}", pod.metadata.name, disruption->message);
  if (!has_outcome(pod)) return {};
  return fmt::format("pod {} failed: {}", pod.metadata.name, cause_of_failure(pod.status));
}

}  // namespace

Serial AppController::app_of(const Object& object) const {
  const auto* pod = object_cast<Pod>(&object);
  if (pod != nullptr ? !is_of_app(*pod) : object.kind() != info(kind_).keeps) return {};
  const std::optional<Owner> owner = owner_of(object);
  return owner && owner->kind == kind_ ? serial_in(owner->reference->uid) : Serial();
}

void AppController::sync_later(Serial app) {
  if (pods_.contains(app)) queue_.add(app);
}

void AppController::sync_all_later() {
  for (const auto& [app, pods] : pods_) queue_.add(app);
}

void AppController::observe(Cluster& cluster, const Change& change) {
  queue_.observe(change);
  const Object& object = change.latest();
  if (object.kind() == kind_) return observe_app(cluster, change);
  const Serial app = pods_.empty() ? Serial() : app_of(object);
  if (!pods_.contains(app)) return;
  queue_.add(app);
  if (holds<Pod>(object))
    observe_app_pod(cluster, app, object_cast<Pod>(change.before.get()),
                    object_cast<Pod>(change.after.get()));
}

void AppController::observe_app(Cluster& cluster, const Change& change) {
  const Serial app = change.latest().metadata().created_in;
  const AppPods& pods = pods_[app];
  if (!change.after) {
    for (const Serial pod : pods.unavailable) cluster.timers.cancel({controller_timers(kind_), pod});
    pods_.erase(app);
    losses_.erase(app);
    return queue_.forget(app);
  }
  queue_.add(app);
  if (!change.before || read_app(*change.before)->spec->min_ready == read_app(*change.after)->spec->min_ready)
    return;
  for (const Serial pod : pods.unavailable) {
    const Timer timer{controller_timers(kind_), pod};
    if (const Timers<Instant>::Entry* entry = cluster.timers.find(timer)) {
      const Instant since = entry->since;
      cluster.timers.set(timer, since + length_of_wait(cluster.records().pod(pod), *change.after), since);
    }
  }
}

void AppController::observe_app_pod(Cluster& cluster, Serial app, const Pod* before, const Pod* after) {
  AppPods& pods = pods_.at(app);
  if (before != nullptr) pods.add(*before, -1);
  if (after != nullptr) pods.add(*after, 1);
  const Pod& latest = after != nullptr ? *after : *before;
  // A restart between two reports leaves the pod ready, and must start its wait again all the same.
  const bool restarted = before != nullptr && restarts_of(*before) != restarts_of(latest);
  if (const PodWait wait = wait_of(after); wait != wait_of(before) || restarted) {
    set_timer(cluster.timers, {controller_timers(kind_), latest.metadata.created_in}, cluster.now.boot,
              wait == PodWait::kNone ? std::nullopt
                                     : std::optional(length_of_wait(latest, cluster.records().at(app))));
  }
  if (before == nullptr || is_deleted(*before) || (after != nullptr && !is_deleted(*after))) return;
  if (std::string cause = cause_of_loss(latest); !cause.empty()) {
    Losses& losses = losses_[app];
    ++losses.pods;
    if (has_outcome(latest)) ++losses.failed;
    losses.latest_cause = std::move(cause);
  }
}

void AppController::on_timer(Cluster& cluster, Serial serial) {
  Pod pod = cluster.records().pod(serial);
  if (has_outcome(pod)) return retire_app_pod(cluster, serial);
  pod.status.managed->available = pod.status.managed->has_been_available = true;
  cluster.update(std::move(pod));
}

void AppController::reconcile(Cluster& cluster) {
  while (const std::optional<Timer> due = cluster.timers.take_due(controller_timers(kind_), cluster.now.boot))
    on_timer(cluster, due->subject);
  for (auto& [serial, losses] : std::exchange(losses_, {})) {
    Object app = cluster.records().at(serial);
    AppStatus& status = *descriptor_of(app).app(app)->status;
    status.rerun_cause = std::move(losses.latest_cause);
    status.replacements_owed = std::min(status.replacements_owed + losses.pods, status.wanted);
    status.failures = std::min(status.failures + losses.failed, INT16_MAX);
    cluster.update(std::move(app));
  }
}

// After scheduling, so that placing many pods of one app costs one sync, and not one for each.
void AppController::reconcile_after_scheduling(Cluster& cluster) {
  queue_.drain(cluster, [&](Serial app) { return sync(cluster, app); });
}

const AppPods& pods_of_app(const Cluster& cluster, Kind kind, Serial app) {
  return dynamic_cast<const AppController&>(cluster.controllers.of(kind)).pods_of(app);
}

}  // namespace picket::sched
