#include "sched/kinds/daemon_set/controller.h"

#include "sched/kinds/apps/controller.h"
#include "sched/kinds/apps/pod_control.h"
#include "sched/kinds/controller_revision/history.h"
#include "sched/kinds/daemon_set/daemon_set.h"
#include "sched/place/filters.h"

namespace picket::sched {
namespace {

// As in Kubernetes, a daemon stays on a node that is cordoned, silent or short of something.
void add_daemon_tolerations(PodSpec& spec) {
  for (const auto& [condition, effect] : {std::pair("not-ready", TaintEffect::kNoExecute),
                                          {"unreachable", TaintEffect::kNoExecute},
                                          {"disk-pressure", TaintEffect::kNoSchedule},
                                          {"memory-pressure", TaintEffect::kNoSchedule},
                                          {"pid-pressure", TaintEffect::kNoSchedule},
                                          {"unschedulable", TaintEffect::kNoSchedule}}) {
    const Toleration toleration{fmt::format("node.kubernetes.io/{}", condition), TolerationTest::kExists, "",
                                effect};
    if (std::ranges::count(spec.tolerations, toleration) == 0) spec.tolerations.push_back(toleration);
  }
}

// The filters that say where a pod belongs come before those that say whether it can start now.
bool is_meant_for(std::optional<NodeFilter> failed) {
  return failed != NodeFilter::kOtherNode && failed != NodeFilter::kLabels &&
         failed != NodeFilter::kAffinity && failed != NodeFilter::kRootless;
}

struct DaemonNode {
  bool selected = false;  // A pod that is here may stay.
  bool wanted = false;    // The node should have a pod.
  bool in_touch = false;
  // Of its active pods, the oldest of the latest revision and the oldest of any other.
  std::optional<AppPod> updated;
  std::optional<AppPod> outdated;
  bool has_terminating = false;
};

class DaemonSetSync {
 public:
  DaemonSetSync(Cluster& cluster, Serial serial, const AppPods& pods)
      : cluster_(cluster),
        pods_(pods),
        control_(cluster, serial, pods),
        history_(cluster, control_.app(), pods) {}

  AppSyncOutcome run() && {
    const Result<ObjectName> latest = history_.record_template();
    if (!latest) {
      control_.note_failure(latest.error().message, AppSyncOutcome::kShortOfRoom);
      return control_.finish();
    }
    revision_ = *latest;
    pod_ = control_.make_pod(set_.spec.pod);
    pod_.metadata.labels[kRevisionHashLabel] =
        history_.find(revision_)->metadata.labels.at(kRevisionHashLabel);
    add_daemon_tolerations(pod_.spec);
    history_.trim(*set_.spec.history_limit, {revision_});

    survey_nodes();
    count_nodes();
    in_rollout_ =
        std::ranges::any_of(nodes_, [](const auto& each) { return each.second.outdated.has_value(); });
    for (const auto& [name, node] : nodes_) {
      const bool is_bare = node.wanted && !node.updated && !node.outdated && !node.has_terminating;
      if (is_bare && !create_on(name)) break;
    }
    const DaemonSetStrategy& strategy = set_.spec.strategy;
    if (strategy.type == UpdateStrategyType::kRollingUpdate)
      is_zero(*strategy.rolling->max_surge) ? replace_outdated() : surge();
    // Every change of a pod brings another sync, which counts it.
    return control_.finish();
  }

 private:
  // Also deletes the pods that have no place.
  void survey_nodes() {
    Pod model = pod_;
    model.status.pinned = !model.spec.node.empty();
    const std::shared_ptr<const PodRequirements> requirements = cluster_.requirements_for(model);
    for (const auto& [name, account] : cluster_.accounts().nodes()) {
      const bool selected = is_meant_for(failed_filter(name, account, *requirements));
      nodes_[name] = {selected, selected && untolerated_taint(account, *requirements) == nullptr,
                      account.ready};
    }
    std::vector<Serial> surplus;
    for (const auto& [serial, pod] : pods_.all) {
      const auto node = nodes_.find(pod.node);
      if (!pod.active) {
        if (node != nodes_.end() && !pod.stuck) node->second.has_terminating = true;
      } else if (node == nodes_.end() || !(pod.placed ? node->second.selected : node->second.wanted)) {
        surplus.push_back(serial);
      } else {
        std::optional<AppPod>& slot =
            pod.revision == revision_ ? node->second.updated : node->second.outdated;
        // A surge of a revision that was itself superseded must not cost the node its healthy pod.
        const bool is_better = !slot || (pod.available && !slot->available);
        if (slot) surplus.push_back(is_better ? slot->serial : serial);
        if (is_better) slot = pod;
      }
    }
    for (const Serial pod : surplus) retire_app_pod(cluster_, pod);
  }

  void count_nodes() {
    DaemonSetStatus& status = set_.status;
    status.wanted = status.pods = status.updated = status.ready = status.available = status.misscheduled = 0;
    for (const auto& [name, node] : nodes_) {
      const std::optional<AppPod>& pod = node.outdated ? node.outdated : node.updated;
      if (node.wanted) ++status.wanted;
      if (!pod) continue;
      ++(node.wanted ? status.pods : status.misscheduled);
      if (!node.wanted) continue;
      if (!node.outdated) ++status.updated;
      if (pod->ready) ++status.ready;
      if (pod->available) ++status.available;
    }
    status.unavailable = status.wanted - status.available;
  }

  bool create_on(const NodeName& node) {
    return control_.create(pod_, {.in_rollout = in_rollout_, .revision = revision_}, node);
  }

  // A node that is out of touch keeps its pod until it is back, and holds up no other node.
  [[nodiscard]] static bool takes_part(const DaemonNode& node) { return node.wanted && node.in_touch; }

  // Whether the node has yet to show that the latest revision works. That revision may be why it is silent.
  [[nodiscard]] static bool is_on_trial(const DaemonNode& node) {
    if (!node.updated) return takes_part(node) && !node.outdated;
    return !node.updated->has_been_available && (takes_part(node) || node.updated->placed);
  }

  [[nodiscard]] static bool is_dispensable(const DaemonNode& node) {
    const bool is_broken = !node.outdated->has_been_available && !node.outdated->ready;
    return is_broken || (node.updated && node.updated->available);
  }

  void replace_outdated() {
    const std::int32_t most = std::max(
        count_of(*set_.spec.strategy.rolling->max_unavailable, set_.status.wanted, Rounding::kUp), 1);
    std::int32_t on_trial = 0;
    std::int32_t unavailable = 0;
    for (const auto& [name, node] : nodes_) {
      const std::optional<AppPod>& pod = node.outdated ? node.outdated : node.updated;
      if (is_on_trial(node)) ++on_trial;
      if (is_on_trial(node) || (takes_part(node) && !(pod && pod->available))) ++unavailable;
    }
    // A pod that is down for now, as after a power cut, may come back, and its successor may not.
    for (const auto& [name, node] : nodes_) {
      if (!takes_part(node) || !node.outdated) continue;
      if (!is_dispensable(node) && (node.outdated->available ? unavailable : on_trial) >= most) continue;
      ++on_trial;
      if (node.outdated->available) ++unavailable;
      retire_app_pod(cluster_, node.outdated->serial);
    }
  }

  void surge() {
    std::int32_t left = count_of(*set_.spec.strategy.rolling->max_surge, set_.status.wanted, Rounding::kUp);
    for (const auto& [name, node] : nodes_) {
      if (node.outdated && is_on_trial(node)) --left;
    }
    for (const auto& [name, node] : nodes_) {
      if (!takes_part(node) || !node.outdated) continue;
      if (is_dispensable(node)) {
        retire_app_pod(cluster_, node.outdated->serial);
      } else if (!node.updated && !node.has_terminating && left-- > 0 && !create_on(name)) {
        return;
      }
    }
  }

  Cluster& cluster_;
  const AppPods& pods_;
  PodControl control_;
  DaemonSet& set_ = object_cast<DaemonSet>(control_.app());
  RevisionHistory history_;
  ObjectName revision_;
  Pod pod_;
  std::map<NodeName, DaemonNode> nodes_;
  bool in_rollout_ = false;
};

class DaemonSetController final : public AppController {
 public:
  DaemonSetController() : AppController(kKindOf<DaemonSet>) {}

  [[nodiscard]] std::unique_ptr<Controller> clone() const override {
    return std::make_unique<DaemonSetController>(*this);
  }

  void observe(Cluster& cluster, const Change& change) override {
    AppController::observe(cluster, change);
    if (holds<Node>(change.latest())) sync_all_later();
  }

  [[nodiscard]] bool may_restart(const Object& /*owner*/, const Pod& /*pod*/,
                                 Interruption why) const override {
    return why != Interruption::kReclaim;
  }

 private:
  AppSyncOutcome sync(Cluster& cluster, Serial serial) override {
    return DaemonSetSync(cluster, serial, pods_of(serial)).run();
  }
};

}  // namespace

std::unique_ptr<Controller> make_daemon_set_controller() { return std::make_unique<DaemonSetController>(); }

}  // namespace picket::sched
