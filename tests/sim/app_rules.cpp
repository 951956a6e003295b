#include "tests/sim/app_rules.h"

#include "agent/node/pod_spec.h"
#include "sched/kinds/registry.h"

namespace picket::sim {
namespace {

bool is_of_web(const sched::Pod& pod) {
  const auto app = pod.metadata.labels.find("app");
  return app != pod.metadata.labels.end() && app->second == "web";
}

}  // namespace

void AppRules::follow(const sched::Object& object, const sched::Object* before) {
  if (const auto* pod = object_cast<sched::Pod>(&object))
    return follow_pod(*pod, object_cast<sched::Pod>(before));
  const sched::Metadata& metadata = object.metadata();
  if (holds<sched::BatchJob>(object) && before == nullptr && !metadata.owners.empty()) {
    scene_.require(scheduled_jobs_.insert(metadata.name.text).second, Rule::kNoRerun, "{} is scheduled again",
                   metadata.name);
    scene_.saw(Sight::kScheduledJob);
  }
  const auto* deployment = object_cast<sched::Deployment>(&object);
  const auto* old = object_cast<sched::Deployment>(before);
  if (deployment == nullptr || old == nullptr) return;
  scene_.note("   Deployment {} is at revision {}, with {} of {} available", metadata.name,
              deployment->status.revision, deployment->status.available, deployment->status.wanted);
  scaled_ = scaled_ || deployment->spec.replicas != old->spec.replicas;
  if (deployment->status.displaced_set && !old->status.displaced_set) scene_.saw(Sight::kDisplacedPod);
  if (!deployment->status.halted_by.empty() && old->status.halted_by.empty())
    scene_.saw(Sight::kHaltedRollout);
}

void AppRules::follow_pod(const sched::Pod& pod, const sched::Pod* before) {
  if (!is_of_app(pod) || is_unplaced(pod)) return;
  if (!pod.spec.volumes.empty() || !pod.spec.hostname.empty()) {
    sole_users_[agent::pod_id_of({pod.metadata.uid, pod.status.attempt})] = {
        pod.metadata.name.text, pod.spec.node,
        pod.spec.volumes.empty() ? pod.spec.hostname : pod.spec.volumes.front().claim->name.text};
  }
  // A pod that lost its node or crashed in the same step was no longer available when it was stopped.
  if (is_of_web(pod) && is_retired(pod) && before != nullptr && before->status.managed->available &&
      pod.status.task == sched::TaskStatus::kReleasing && pod.status.containers == before->status.containers)
    stopped_by_rollout_ = pod.metadata.name.text;
}

// `web` may lose one replica to a rollout. A change of its size is shared out among its revisions, healthy or
// not.
void AppRules::end_commit(const Objects& objects) {
  const std::string stopped = std::exchange(stopped_by_rollout_, {});
  const bool scaled = std::exchange(scaled_, false);
  std::int64_t wanted = 0;
  std::int64_t serving = 0;
  std::int64_t charged = 0;
  for (const auto& [uid, object] : objects) {
    if (const auto* web = object_cast<sched::Deployment>(&object);
        web != nullptr && web->metadata.name.text == "web")
      wanted = *web->spec.replicas;
    const auto* pod = object_cast<sched::Pod>(&object);
    if (pod == nullptr || !is_of_web(*pod)) continue;
    if (is_ready(*pod) && pod->spec.containers.front().command.back() != "broken") ++serving;
    if (!is_unplaced(*pod) && !is_gone(*pod) && !pod->status.teardown && !pod->status.tombstone) ++charged;
  }
  scene_.require(charged <= kSitePods, Rule::kQuota, "web has {} pods of {}", charged, kSitePods);
  if (stopped.empty() || scaled) return;
  scene_.saw(Sight::kRollingUpdate);
  scene_.require(serving >= wanted - 1, Rule::kRolloutKeepsReplicas,
                 "{} is stopped, and leaves {} of {} serving", stopped, serving, wanted);
}

void AppRules::on_started(const platform::PodId& id) {
  const auto own = sole_users_.find(id);
  if (own == sole_users_.end() || !nodes_.contains(own->second.node)) return;
  for (const auto& [other_id, other] : sole_users_) {
    if (other_id == id || other.of != own->second.of || !nodes_.contains(other.node)) continue;
    scene_.saw(Sight::kVolumeHandedOn);
    scene_.require(!nodes_.at(other.node)(other_id), Rule::kOneUserOfVolume,
                   "{} runs with {}, which {} on {} still has", own->second.pod, other.of, other.pod,
                   other.node);
  }
}

}  // namespace picket::sim
