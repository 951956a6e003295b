#include "sched/lifecycle/deletion.h"

#include "sched/lifecycle/nodes.h"
#include "sched/lifecycle/pods.h"

namespace picket::sched {
namespace {

void empty_namespace(Cluster& cluster, Namespace name_space, std::optional<Seconds> grace) {
  const NamespaceName name(name_space.metadata.name.text);
  name_space.status.phase = NamespacePhase::kTerminating;
  if (!name_space.metadata.deletion_deadline) name_space.metadata.deletion_deadline = cluster.now.wall;
  cluster.update(std::move(name_space));

  // Owners go first, so that none takes the deletion of a pod for a failure.
  for (const bool owners : {true, false}) {
    for (const KindInfo& kind : all_kinds()) {
      if (!kind.namespaced || (kind.owns != Kind::kNone) != owners) continue;
      for (const Serial serial : cluster.records().list(kind.kind, name))
        delete_object(cluster, serial, grace);
    }
  }
}

}  // namespace

void delete_object(Cluster& cluster, Serial serial, std::optional<Seconds> grace) {
  const Object* object = cluster.records().find(serial);
  if (object == nullptr) return;
  if (holds<Pod>(*object)) return delete_pod(cluster, serial, grace);
  if (const auto* node = object_cast<Node>(object)) return remove_node(cluster, Node(*node));
  if (const auto* name_space = object_cast<Namespace>(object))
    return empty_namespace(cluster, *name_space, grace);

  const std::set<Serial> dependents = cluster.dependents_of(metadata_of(*object));
  cluster.erase(serial);
  for (const Serial dependent : dependents) delete_object(cluster, dependent, grace);
}

void delete_finished_jobs(Cluster& cluster) {
  while (const std::optional<Timer> due =
             cluster.timers.take_due(TimerPurpose::kTimeToLive, cluster.now.boot))
    delete_object(cluster, due->subject);
  while (const std::optional<Serial> job = cluster.finished_jobs.surplus()) {
    delete_object(cluster, *job);
    cluster.mark_pruned(*job);
  }
}

void finish_namespaces(Cluster& cluster) {
  for (const NamespaceName& name : std::set(cluster.terminating())) {
    if (!cluster.records().list(Kind::kPod, name, 1).empty()) continue;
    cluster.erase(metadata_of(*cluster.records().find(ref_of(name))).created_in);
  }
}

}  // namespace picket::sched
