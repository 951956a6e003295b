#include "sched/kinds/deployment/sync.h"

#include "sched/kinds/apps/conditions.h"
#include "sched/kinds/deployment/displacement.h"
#include "sched/kinds/deployment/scaling.h"

namespace picket::sched {
namespace {

// While a rollout is under way, an undo must have a set to go back to, whatever the limit.
constexpr std::int64_t kExtraHistoryInRollout = 10;

class DeploymentSync {
 public:
  DeploymentSync(Cluster& cluster, Serial serial, const DeploymentInputs& inputs)
      : cluster_(cluster),
        inputs_(inputs),
        deployment_(object_cast<Deployment>(cluster.records().at(serial))),
        sets_(cluster, deployment_) {}

  DeploymentSynced run() && {
    const DeploymentStatus before = status_;
    if (!sets_.newest && !spec_.paused) {
      if (const Result<> created = sets_.create_newest(cluster_, deployment_); !created)
        failure_ = created.error().message;
    }
    if (sets_.newest) follow_revision();
    scale_sets();
    count_pods();
    set_conditions(before);

    const DeploymentSynced synced{failure_.empty() ? AppSyncOutcome::kDone : AppSyncOutcome::kShortOfRoom,
                                  watches_pods()};
    if (is_complete()) status_.displaced_set = {};
    std::move(sets_).store(cluster_, *spec_.history_limit + (is_complete() ? 0 : kExtraHistoryInRollout));
    cluster_.update(std::move(deployment_));
    return synced;
  }

 private:
  [[nodiscard]] bool is_complete() const {
    return sets_.newest && status_.updated == status_.wanted && status_.pods == status_.wanted &&
           status_.available == status_.wanted;
  }

  [[nodiscard]] bool watches_pods() const {
    if (!sets_.newest || !spec_.strategy.rolling || spec_.paused || is_complete() ||
        !status_.halted_by.empty())
      return false;
    return status_.displaced_set || (!sets_.newest->pods->unplaced.empty() && status_.pods > status_.updated);
  }

  void follow_revision() {
    sets_.update_newest(deployment_);
    const TemplateRevision revision = revision_of(sets_.newest->set);
    if (std::exchange(status_.revision, revision) != revision) status_.halted_by.clear();
  }

  void scale_sets() {
    const std::int32_t replicas = *spec_.replicas;
    if (spec_.paused || !sets_.newest || (spec_.strategy.rolling && replicas != status_.wanted))
      rescale(sets_, spec_, status_.wanted);
    if (spec_.paused || !sets_.newest) return;
    OwnedSet* const displaced = sets_.find_old(status_.displaced_set);
    if (displaced == nullptr || !spec_.strategy.rolling) {
      status_.displaced_set = {};
      status_.halted_by.clear();
    } else if (status_.halted_by.empty() && sets_.sum(&OwnedSet::available) < replicas) {
      status_.halted_by = failure_in(cluster_, *sets_.newest);
      if (status_.halted_by.empty() && inputs_.past_deadline)
        status_.halted_by = "a new pod was not available by the progress deadline";
    }
    if (!status_.halted_by.empty()) return restore(*displaced);
    if (!spec_.strategy.rolling) return recreate(sets_, spec_);
    roll(sets_, spec_);
    if (cluster_.has_backlog()) return;
    if (const Serial set = displace_old_pods(cluster_, sets_, spec_, inputs_.scheduled))
      status_.displaced_set = set;
  }

  // Every other set keeps only its available pods.
  void restore(OwnedSet& displaced) {
    for (OwnedSet* each : sets_.all()) each->resize(each == &displaced ? 0 : each->available());
    displaced.resize(std::max(*spec_.replicas - sets_.sum(&OwnedSet::size), 0));
  }

  void count_pods() {
    status_.observed = deployment_.metadata.generation;
    status_.wanted = *spec_.replicas;
    status_.pods = sets_.sum([](const OwnedSet& each) { return each.pods->active(); });
    status_.updated = sets_.newest ? sets_.newest->pods->active() : 0;
    status_.ready = sets_.sum([](const OwnedSet& each) { return each.pods->ready; });
    status_.available = sets_.sum([](const OwnedSet& each) { return each.pods->available; });
    status_.unavailable = std::max(sets_.sum(&OwnedSet::size) - status_.available, 0);
    if (sets_.newest) status_.rerun_cause = sets_.newest->set.status.rerun_cause;
  }

  void set(AppCondition type, const char* holds, const char* reason, std::string message) {
    set_condition(status_, type, holds, reason, std::move(message), cluster_.now.wall);
  }

  // With Kubernetes' reasons and messages, which clients read.
  void set_conditions(const DeploymentStatus& before) {
    if (status_.available >= status_.wanted - bounds_of(spec_.strategy, status_.wanted).unavailable) {
      set(AppCondition::kAvailable, "True", "MinimumReplicasAvailable",
          "Deployment has minimum availability.");
    } else {
      set(AppCondition::kAvailable, "False", "MinimumReplicasUnavailable",
          "Deployment does not have minimum availability.");
    }
    std::string failure = failure_;
    for (const OwnedSet* each : sets_.all()) {
      const Condition* refused = condition_of(each->set.status, AppCondition::kReplicaFailure);
      if (refused != nullptr && failure_.empty()) failure = refused->message;
    }
    set_replica_failure(status_, std::move(failure), cluster_.now.wall);
    const Timer timer{kDeploymentTimers, deployment_.metadata.created_in};
    const Timers<Instant>::Entry* running = cluster_.timers.find(timer);
    const bool progressed = has_progressed(before);
    const Instant since = running == nullptr || progressed ? cluster_.now.boot : running->since;
    follow_progress(progressed) ? cluster_.timers.set(timer, since + *spec_.progress_deadline, since)
                                : cluster_.timers.cancel(timer);
  }

  // A pod that crashes is ready again and again, so readiness counts only where availability lags behind.
  [[nodiscard]] bool has_progressed(const DeploymentStatus& before) const {
    return status_.revision != before.revision || status_.updated > before.updated ||
           status_.pods - status_.updated < before.pods - before.updated ||
           status_.available > before.available || (spec_.min_ready && status_.ready > before.ready);
  }

  // Sets the condition Progressing. Returns whether the progress deadline runs.
  bool follow_progress(bool progressed) {
    constexpr AppCondition kType = AppCondition::kProgressing;
    constexpr const char* kPaused = "DeploymentPaused";
    const Condition* condition = condition_of(status_, kType);
    const std::string reason = condition != nullptr ? condition->reason : "";
    const std::string subject =
        sets_.newest ? fmt::format("ReplicaSet \"{}\"", sets_.newest->set.metadata.name) : "The Deployment";
    if (!status_.halted_by.empty()) {
      set(kType, "False", kRolloutFailed,
          fmt::format("{} was stopped, and the old version is started again: {}", subject,
                      status_.halted_by));
    } else if (spec_.paused) {
      if (reason != kRolloutFailed) set(kType, "Unknown", kPaused, "Deployment is paused");
    } else if (is_complete()) {
      set(kType, "True", kRolloutComplete, subject + " has successfully progressed.");
    } else if (reason == kRolloutComplete && status_.pods == status_.updated &&
               condition->message.starts_with(subject)) {
      // The rollout stays complete, whatever becomes of its pods.
    } else if (inputs_.past_deadline && !progressed) {
      set(kType, "False", kRolloutFailed, subject + " has timed out progressing.");
    } else if (progressed || reason != kRolloutFailed) {
      set(kType, "True", "ReplicaSetUpdated", subject + " is progressing.");
      return true;
    }
    return false;
  }

  Cluster& cluster_;
  DeploymentInputs inputs_;
  Deployment deployment_;
  const DeploymentSpec& spec_ = deployment_.spec;
  DeploymentStatus& status_ = deployment_.status;
  OwnedSets sets_;
  std::string failure_;  // Why the newest set could not be created.
};

}  // namespace

DeploymentSynced sync_deployment(Cluster& cluster, Serial deployment, const DeploymentInputs& inputs) {
  return DeploymentSync(cluster, deployment, inputs).run();
}

}  // namespace picket::sched
