#include "sched/lifecycle/remnants.h"

namespace picket::sched {
namespace {

bool leaves_a_remnant(const Pod& pod) {
  const std::optional<Replica>& replica = pod.status.replica;
  if (!replica || replica->recorded || pod.status.tombstone || !has_started(pod)) return false;
  return replica->retired || disruption_of(pod) != nullptr;
}

}  // namespace

void lay_to_rest(Cluster& cluster, Pod pod) {
  const Job* job =
      leaves_a_remnant(pod) ? std::get_if<Job>(cluster.records().find(pod.status.replica->job)) : nullptr;
  if (job == nullptr) return cluster.erase(pod.metadata.created_in);
  // A replica keeps its latest pod and the one before. While the job goes on, the latest is yet to come.
  const std::size_t kept = heeds_policies(job->status.state.phase) ? 1 : 2;
  const Replica replica = *pod.status.replica;
  pod.status.tombstone = true;
  cluster.update(std::move(pod));
  const auto& remnants = cluster.gangs().at(replica.job).roles.at(replica.role).remnants;
  while (remnants.at(replica.index).size() > kept) cluster.erase(*remnants.at(replica.index).begin());
}

}  // namespace picket::sched
