#include "sched/kinds/apps/pod_control.h"

#include "sched/admission/admission.h"
#include "sched/admission/tenant_confinement.h"
#include "sched/kinds/apps/conditions.h"
#include "sched/kinds/core/pod_templates.h"
#include "sched/lifecycle/pods.h"
#include "sched/validation/field.h"

namespace picket::sched {
namespace {

// A ReplicaSet's Deployment, and otherwise the app itself.
Uid outermost_app(const Object& app) {
  const std::optional<Owner> owner = owner_of(app);
  return owner ? owner->reference->uid : app.metadata().uid;
}

}  // namespace

void retire_app_pod(Cluster& cluster, Serial serial) {
  Pod pod = cluster.records().pod(serial);
  pod.status.managed->retired = true;
  cluster.update(std::move(pod));
  delete_pod(cluster, serial, std::nullopt);
}

PodControl::PodControl(Cluster& cluster, Serial app, const AppPods& pods)
    : cluster_(cluster),
      app_(cluster.records().at(app)),
      status_(*descriptor_of(app_).app(app_)->status),
      pods_(pods) {}

Pod PodControl::make_pod(const PodTemplate& pod) const {
  const Metadata& owner = app_.metadata();
  Pod made{{.generate_name = owner.name.text + '-',
            .name_space = owner.name_space,
            .labels = pod.metadata.labels,
            .annotations = pod_annotations(owner, pod),
            .owners = {controller_reference(app_.kind(), owner)}},
           pod.spec};
  // Replicas are there to outlast a node, so they must not all be packed onto one.
  if (info(app_.kind()).has_scale) made.metadata.annotations.emplace(kPlacementAnnotation, "spread");
  return made;
}

std::vector<NodeName> PodControl::nodes_with_stuck_pods() const {
  constexpr std::size_t kMost = 8;
  std::vector<NodeName> nodes;
  for (const Serial serial : cluster_.accounts().stuck()) {
    const Pod& pod = cluster_.records().pod(serial);
    if (!is_of_app(pod) || nodes.size() == kMost || std::ranges::count(nodes, pod.spec.node) > 0) continue;
    const Object* owner = cluster_.find_owner(pod);
    if (owner != nullptr && outermost_app(*owner) == outermost_app(app_)) nodes.push_back(pod.spec.node);
  }
  return nodes;
}

// Quotas are checked when the pod is placed.
bool PodControl::create(Pod pod, ManagedPod managed, const NodeName& node) {
  if (created_ && cluster_.budget.is_spent()) return false;
  if (node.empty() && pods_.unplaced.size() >= kUnplacedAppPodsMax) return false;
  // A full mesh still replaces its pods, one at a time.
  const auto bound = pods_.unplaced.empty() ? StateSize::Bound::kWithHeadroom : StateSize::Bound::kLimit;
  if (std::string why = lack_of_state_room(cluster_, app_, bound); !why.empty()) {
    note_failure(std::move(why), AppSyncOutcome::kShortOfRoom);
    return false;
  }
  // A refusal names the pod, and must read the same at each try.
  Object object = std::move(pod);
  Metadata& metadata = object.metadata();
  const bool named = !metadata.name.empty();
  if (!named) metadata.name.text = likely_name(metadata);
  const Verdict<> admitted = check_still_granted(cluster_.records(), object).and_then([&] {
    return prepare_controlled_pod(cluster_, object);
  });
  if (!admitted) {
    note_failure(admitted.error().message, AppSyncOutcome::kRefused);
    return false;
  }
  while (!named) {
    generate_name(cluster_, object);
    if (cluster_.records().find(ref_of(object)) == nullptr) break;
  }

  auto& made = object_cast<Pod>(object);
  managed.of_app = true;
  made.status.managed = std::move(managed);
  if (!node.empty()) made.spec.node = node;
  made.status.pinned = !made.spec.node.empty();
  // Whatever holds up the old pod's end, such as a failing disk, would likely harm the new one too.
  if (std::vector<NodeName> avoided = nodes_with_stuck_pods(); !avoided.empty() && !made.status.pinned)
    made.status.start_backoff = StartBackoff{.nodes = std::move(avoided)};
  if (status_.replacements_owed > 0) {
    --status_.replacements_owed;
    made.status.rerun_cause = status_.rerun_cause;
  }
  cluster_.add(std::move(object));
  return created_ = true;
}

void PodControl::note_failure(std::string why, AppSyncOutcome outcome) {
  failure_ = std::move(why);
  outcome_ = outcome;
}

AppSyncOutcome PodControl::finish() {
  status_.observed = app_.metadata().generation;
  if (status_.available >= status_.wanted) status_.failures = status_.replacements_owed = 0;
  set_replica_failure(status_, std::move(failure_), cluster_.now.wall);
  cluster_.update(std::move(app_));
  return outcome_;
}

}  // namespace picket::sched
