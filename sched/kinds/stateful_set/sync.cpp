#include "sched/kinds/stateful_set/sync.h"

#include "sched/kinds/apps/pod_control.h"
#include "sched/kinds/controller_revision/history.h"
#include "sched/kinds/stateful_set/claims.h"
#include "sched/lifecycle/pods.h"
#include "sched/state/taint_timers.h"

namespace picket::sched {
namespace {

class StatefulSetSync {
 public:
  StatefulSetSync(Cluster& cluster, Serial serial, const AppPods& pods,
                  const std::multiset<Ref>& force_deleted)
      : cluster_(cluster),
        pods_(pods),
        force_deleted_(force_deleted),
        control_(cluster, serial, pods),
        history_(cluster, control_.app(), pods) {}

  AppSyncOutcome run() && {
    const Result<ObjectName> latest = history_.record_template();
    if (!latest) {
      control_.note_failure(latest.error().message, AppSyncOutcome::kShortOfRoom);
      return control_.finish();
    }
    if (std::exchange(status_.update_revision, *latest) != *latest) status_.on_trial.reset();
    if (history_.find(status_.current_revision) == nullptr) status_.current_revision = *latest;
    survey_pods();
    follow_trial();
    // Every change of a pod brings another sync, which goes on from there.
    if (!replace_broken_pods() && create_missing_pods() && delete_surplus_pods()) update_next_pod();
    history_.trim(*spec_.history_limit, {status_.current_revision, status_.update_revision});
    return control_.finish();
  }

 private:
  [[nodiscard]] bool is_ordered() const { return spec_.management == PodManagement::kOrderedReady; }
  [[nodiscard]] bool is_wanted(std::int32_t ordinal) const { return ordinal >= first_ && ordinal < end_; }
  [[nodiscard]] bool is_updated(const AppPod& pod) const { return pod.revision == status_.update_revision; }

  void survey_pods() {
    status_.wanted = *spec_.replicas;
    status_.pods = pods_.active();
    status_.ready = pods_.ready;
    status_.available = pods_.available;
    status_.updated = status_.current = 0;
    for (const auto& [serial, pod] : pods_.all) {
      by_ordinal_[pod.ordinal] = pod;
      if (pod.active && is_updated(pod)) ++status_.updated;
      if (pod.active && pod.revision == status_.current_revision) ++status_.current;
    }
    if (status_.updated == status_.wanted && status_.pods == status_.wanted &&
        status_.available == status_.wanted) {
      status_.current_revision = status_.update_revision;
      status_.current = status_.updated;
    }
  }

  // The trial is stored, since it must outlast the deletion of its pod.
  void follow_trial() {
    std::optional<std::int32_t>& trial = status_.on_trial;
    const bool rolls = spec_.strategy.type != UpdateStrategyType::kOnDelete &&
                       status_.current_revision != status_.update_revision;
    if (trial && (!rolls || !is_wanted(*trial) || *trial < first_updated_)) trial.reset();
    if (!rolls) return;
    if (const auto tried = trial ? by_ordinal_.find(*trial) : by_ordinal_.end();
        tried != by_ordinal_.end() && is_updated(tried->second) && tried->second.has_been_available)
      trial.reset();
    for (const auto& [ordinal, pod] : by_ordinal_) {
      if (pod.active && is_updated(pod) && is_wanted(ordinal) && ordinal >= first_updated_ &&
          !pod.has_been_available)
        trial = std::max(trial.value_or(ordinal), ordinal);
    }
    if (trial) first_updated_ = *trial;
  }

  // Kubernetes waits for an unavailable pod for ever, even after an undo. One that has been available may
  // come back and its successor may not, so those go one at a time. Returns whether it has deleted any.
  bool replace_broken_pods() {
    if (spec_.strategy.type == UpdateStrategyType::kOnDelete) return false;
    bool any = false;
    bool is_replacing = status_.on_trial.has_value();
    for (std::int32_t expected = first_; const auto& [ordinal, pod] : by_ordinal_) {
      if (!is_wanted(ordinal)) continue;
      is_replacing = is_replacing || !pod.active || std::exchange(expected, ordinal + 1) != ordinal;
      if (!pod.active || pod.ready || is_updated(pod) || ordinal < first_updated_) continue;
      if (pod.placed && !cluster_.accounts().nodes().at(pod.node).ready) continue;
      if (pod.has_been_available && is_replacing) continue;
      retire_app_pod(cluster_, pod.serial);
      any = is_replacing = true;
    }
    return any;
  }

  // Returns whether the set may go on to delete pods.
  bool create_missing_pods() {
    for (std::int32_t ordinal = first_; ordinal < end_; ++ordinal) {
      const auto pod = by_ordinal_.find(ordinal);
      const bool is_missing = pod == by_ordinal_.end() || !pod->second.active;
      if (is_missing && is_name_free(ordinal) && !create_pod(ordinal)) return false;
      if (is_ordered() && (is_missing || !pod->second.available)) return false;
    }
    return true;
  }

  [[nodiscard]] Ref pod_ref(std::int32_t ordinal) const {
    return {Kind::kPod, set_.metadata.name_space,
            ObjectName(fmt::format("{}-{}", set_.metadata.name, ordinal))};
  }

  // No pod is made while a thread of the last one of its name may live.
  bool is_name_free(std::int32_t ordinal) {
    const Ref ref = pod_ref(ordinal);
    const auto* old = object_cast<Pod>(cluster_.records().find(ref));
    if (old != nullptr && is_deleted(*old) && old->status.teardown && !old->status.teardown->live_threads) {
      delete_pod(cluster_, old->metadata.created_in, Seconds(0));
      old = nullptr;
    }
    if (old == nullptr && !force_deleted_.contains(ref)) return true;
    if (!by_ordinal_.contains(ordinal)) {
      control_.note_failure(fmt::format("another pod named {} exists, or has yet to stop", ref.name),
                            AppSyncOutcome::kShortOfRoom);
    }
    return false;
  }

  bool create_pod(std::int32_t ordinal) {
    if (pods_.unplaced.size() >= kUnplacedAppPodsMax) return false;
    const ObjectName& revision =
        ordinal < first_updated_ ? status_.current_revision : status_.update_revision;
    Pod pod = control_.make_pod(history_.find(revision)->pod());
    pod.metadata.name = pod_ref(ordinal).name;
    pod.metadata.labels[kRevisionHashLabel] = revision.text;
    pod.metadata.labels["statefulset.kubernetes.io/pod-name"] = pod.spec.hostname = pod.metadata.name.text;
    pod.metadata.labels["apps.kubernetes.io/pod-index"] = std::to_string(ordinal);
    pod.spec.subdomain = spec_.service.text;
    // Nothing could replace a pod that may still run, so evicting it from a silent node would only harm it.
    if (!tolerates_unreachable(pod.spec))
      pod.spec.tolerations.push_back(
          {kUnreachableTaint, TolerationTest::kExists, "", TaintEffect::kNoExecute});
    add_claim_volumes(set_, ordinal, pod.spec);
    if (const Verdict<> claimed = create_claims(cluster_, set_, ordinal); !claimed) {
      control_.note_failure(claimed.error().message, AppSyncOutcome::kShortOfRoom);
      return false;
    }
    return control_.create(
        std::move(pod),
        {.index = ordinal, .in_rollout = revision != status_.current_revision, .revision = revision});
  }

  // The highest ordinal first. Returns whether the set may go on to update pods.
  bool delete_surplus_pods() {
    // NOLINTNEXTLINE(modernize-loop-convert)
    for (auto each = by_ordinal_.rbegin(); each != by_ordinal_.rend(); ++each) {
      const auto& [ordinal, pod] = *each;
      if (is_wanted(ordinal) || (!pod.active && pod.stuck)) continue;
      if (pod.active) {
        retire_app_pod(cluster_, pod.serial);
        if (spec_.retention.when_scaled == ClaimRetention::kDelete) delete_claims(cluster_, set_, ordinal);
      }
      if (is_ordered() || (pod.active && cluster_.budget.is_spent())) return false;
    }
    return true;
  }

  // One pod at a time, the highest ordinal first, and only while all the others are available.
  void update_next_pod() {
    if (spec_.strategy.type == UpdateStrategyType::kOnDelete) return;
    for (std::int32_t ordinal = end_ - 1; ordinal >= first_updated_; --ordinal) {
      const auto pod = by_ordinal_.find(ordinal);
      if (pod == by_ordinal_.end() || !pod->second.active) return;
      if (!is_updated(pod->second)) {
        if (pods_.unavailable.empty() && pods_.active() == status_.wanted)
          retire_app_pod(cluster_, pod->second.serial);
        return;
      }
    }
  }

  Cluster& cluster_;
  const AppPods& pods_;
  const std::multiset<Ref>& force_deleted_;
  PodControl control_;
  StatefulSet& set_ = object_cast<StatefulSet>(control_.app());
  const StatefulSetSpec& spec_ = set_.spec;
  StatefulSetStatus& status_ = set_.status;
  RevisionHistory history_;
  const std::int32_t first_ = spec_.first_ordinal();
  const std::int32_t end_ = first_ + *spec_.replicas;
  // Pods below this ordinal keep the current revision, also when they are made again: they are below the
  // partition, or below an updated pod that has yet to prove the new revision.
  std::int64_t first_updated_ = std::int64_t{first_} + spec_.partition();
  std::map<std::int32_t, AppPod> by_ordinal_;
};

}  // namespace

AppSyncOutcome sync_stateful_set(Cluster& cluster, Serial set, const AppPods& pods,
                                 const std::multiset<Ref>& force_deleted) {
  return StatefulSetSync(cluster, set, pods, force_deleted).run();
}

}  // namespace picket::sched
