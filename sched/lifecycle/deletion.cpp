#include "sched/lifecycle/deletion.h"

#include "sched/lifecycle/nodes.h"
#include "sched/lifecycle/pods.h"
#include "sched/lifecycle/volumes.h"

namespace picket::sched {
namespace {

// A request deletes this much of the dependents itself. collect_garbage() deletes the rest, within each
// step's budget.
constexpr ByteCount kDeletedAtOnce = mebibytes(2);

// Asks `may_go_on` before each deletion. Returns whether it has deleted all.
bool empty_namespace(Cluster& cluster, const NamespaceName& name, std::optional<Seconds> grace,
                     auto may_go_on) {
  // Owners go first, so that none takes the deletion of a pod for a failure.
  for (const bool owners : {true, false}) {
    for (const KindInfo& kind : all_kinds()) {
      if (!kind.namespaced || (kind.owns != Kind::kNone) != owners) continue;
      for (const Serial serial : cluster.records().list(kind.kind, name)) {
        const Pod* pod = cluster.records().resident_pod(serial);
        if (pod != nullptr && is_deleted(*pod) && !grace) continue;
        if (!may_go_on()) return false;
        delete_object(cluster, serial, grace);
      }
    }
  }
  return true;
}

void delete_namespace(Cluster& cluster, Namespace name_space, std::optional<Seconds> grace) {
  const NamespaceName name(name_space.metadata.name.text);
  name_space.status.phase = NamespacePhase::kTerminating;
  if (!name_space.metadata.deletion_deadline) name_space.metadata.deletion_deadline = cluster.now.wall;
  cluster.update(std::move(name_space));
  const ByteCount most = cluster.budget.used() + kDeletedAtOnce;
  if (empty_namespace(cluster, name, grace, [&] { return cluster.budget.used() < most; }) || !grace) return;

  // The grace period is not stored, so the pods that it matters to cannot wait for a later step.
  for (const Serial serial : cluster.records().list(Kind::kPod, name)) {
    const Pod* pod = cluster.records().resident_pod(serial);
    if (pod == nullptr || is_unplaced(*pod)) continue;
    if (const Object* owner = cluster.find_owner(*pod))
      delete_object(cluster, owner->metadata().created_in, grace);
    delete_pod(cluster, serial, grace);
  }
}

// The next finished job or pod to delete.
std::optional<Serial> next_garbage(Cluster& cluster) {
  if (const std::optional<Timer> due = cluster.timers.first_due(TimerPurpose::kTimeToLive, cluster.now.boot))
    return due->subject;
  if (const std::optional<Serial> job = cluster.finished_jobs.surplus()) return job;
  return cluster.finished_pods.orphan();
}

}  // namespace

void delete_object(Cluster& cluster, Serial serial, std::optional<Seconds> grace) {
  const Object* object = cluster.records().find(serial);
  if (object == nullptr) return;
  if (holds<Pod>(*object)) return delete_pod(cluster, serial, grace);
  if (const auto* node = object_cast<Node>(object)) return remove_node(cluster, Node(*node));
  if (const auto* name_space = object_cast<Namespace>(object))
    return delete_namespace(cluster, *name_space, grace);
  if (holds<PersistentVolumeClaim>(*object) || holds<PersistentVolume>(*object))
    return mark_storage_deleted(cluster, *object);

  const std::set<Serial> dependents = cluster.dependents_of(metadata_of(*object));
  cluster.erase(serial);
  const ByteCount most = cluster.budget.used() + kDeletedAtOnce;
  for (const Serial dependent : dependents) {
    if (!cluster.finished_pods.contains(serial, dependent) || cluster.budget.used() < most)
      delete_object(cluster, dependent, grace);
  }
}

void orphan_dependents(Cluster& cluster, Serial of) {
  Object sparing = cluster.records().at(of);
  const Metadata owner = sparing.metadata();
  descriptor_of(sparing).spare_dependents(sparing);
  cluster.update(std::move(sparing));
  for (const Serial serial : std::set(cluster.dependents_of(owner))) {
    Object dependent = cluster.records().at(serial);
    if (info(dependent.kind()).made_by_picket_only) continue;
    if (auto* pod = object_cast<Pod>(&dependent)) {
      // A bare pod is charged to its quota from its creation, and one that waits has not been.
      if (is_unplaced(*pod) || is_deleted(*pod) || is_gone(*pod)) continue;
      pod->status.managed.reset();
    }
    std::erase_if(dependent.metadata().owners,
                  [&](const OwnerReference& each) { return each.uid == owner.uid; });
    cluster.update(std::move(dependent));
  }
}

void collect_garbage(Cluster& cluster) {
  const auto may_go_on = [&] {
    cluster.shrink_caches();
    return !cluster.budget.is_spent();
  };
  // These come one or two for each pod that finishes, and so cannot wait.
  while (const std::optional<Serial> pod = cluster.finished_pods.take_surplus(cluster.state_size))
    delete_pod(cluster, *pod, std::nullopt);
  for (std::optional<Serial> next; (next = next_garbage(cluster)) && may_go_on();) {
    const bool pruned = next == cluster.finished_jobs.surplus();
    delete_object(cluster, *next);
    if (pruned) cluster.mark_pruned(*next);
  }
  for (const NamespaceName& name : cluster.terminating())
    empty_namespace(cluster, name, std::nullopt, may_go_on);
}

void finish_namespaces(Cluster& cluster) {
  for (const NamespaceName& name : std::set(cluster.terminating())) {
    const auto has_any = [&](const KindInfo& kind) { return cluster.records().count(kind.kind, name) > 0; };
    if (std::ranges::any_of(all_kinds(), has_any)) continue;
    cluster.erase(metadata_of(*cluster.records().find(ref_of(name))).created_in);
  }
}

}  // namespace picket::sched
