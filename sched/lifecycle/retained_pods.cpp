#include "sched/lifecycle/retained_pods.h"

namespace picket::sched {
namespace {

bool should_retain(const Pod& pod) {
  const std::optional<Replica>& replica = pod.status.replica;
  if (!replica || replica->recorded || pod.status.tombstone || !has_started(pod)) return false;
  return replica->retired || disruption_of(pod) != nullptr;
}

}  // namespace

void erase_or_retain(Cluster& cluster, Pod pod) {
  const VolcanoJob* job =
      should_retain(pod) ? object_cast<VolcanoJob>(cluster.records().find(pod.status.replica->job)) : nullptr;
  if (job == nullptr) return cluster.erase(pod.metadata.created_in);
  // A replica keeps its latest pod and the one before. While the job goes on, the latest is yet to come.
  const std::size_t kept = applies_policies(job->status.state.phase) ? 1 : 2;
  const Replica replica = *pod.status.replica;
  pod.status.tombstone = true;
  cluster.update(std::move(pod));
  const auto& retained_pods = cluster.gangs().at(replica.job).roles.at(replica.role).retained_pods;
  while (retained_pods.at(replica.index).size() > kept)
    cluster.erase(*retained_pods.at(replica.index).begin());
}

}  // namespace picket::sched
