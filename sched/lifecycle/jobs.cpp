#include "sched/lifecycle/jobs.h"

namespace picket::sched {
namespace {

// The name may be held by a stuck pod, by one of an earlier job, or by one whose job and role spell the same.
ObjectName free_name(const Records& records, const NamespaceName& name_space, const std::string& usual) {
  Ref ref{Kind::kPod, name_space, ObjectName(usual)};
  for (int n = 1; records.find(ref) != nullptr; ++n) ref.name = ObjectName(fmt::format("{}-r{}", usual, n));
  return ref.name;
}

// Why a job whose replicas have all ended has failed. Empty if it has not.
std::string failure_of(const Gang& gang) {
  const Headcount& members = gang.members;
  if (members.succeeded < gang.minimum) {
    return fmt::format("{} succeeded and {} failed, and minAvailable is {}", members.succeeded,
                       members.failed, gang.minimum);
  }
  for (const auto& [name, role] : gang.roles) {
    if (role.succeeded >= role.minimum) continue;
    return fmt::format("of task {}, {} succeeded and {} failed, and its minAvailable is {}", name,
                       role.succeeded, role.failed, role.minimum);
  }
  return {};
}

// Outcomes decide it, and teardown does not: a stuck pod cannot keep its job from finishing.
JobPhase phase_of(const Job& job, const Gang& gang) {
  std::int32_t replicas = 0;
  for (const Role& role : job.spec.roles) replicas += role.replicas;
  if (replicas > 0 && gang.members.succeeded + gang.members.failed == replicas) {
    return failure_of(gang).empty() ? JobPhase::kCompleted : JobPhase::kFailed;
  }
  return gang.members.begun >= std::max(gang.minimum, 1) ? JobPhase::kRunning : JobPhase::kPending;
}

}  // namespace

Pod next_replica(const Cluster& cluster, Serial job, const RoleName& role) {
  const Job& owner = std::get<Job>(cluster.records().at(job));
  const Gang& gang = cluster.gangs().at(job);
  const Role& pattern = owner.spec.roles.at(gang.roles.at(role).position);
  const std::int32_t index = gang.part_of(role).taken.first_missing();

  Pod pod{replica_metadata(owner, pattern), pattern.pod.spec};
  Metadata& metadata = pod.metadata;
  metadata.name = free_name(cluster.records(), metadata.name_space,
                            fmt::format("{}-{}-{}", owner.metadata.name, role, index));
  metadata.labels[kIndexLabel] = std::to_string(index);
  metadata.owners.push_back({std::string(info(Kind::kJob).api_version), std::string(name_of(Kind::kJob)),
                             owner.metadata.name, owner.metadata.uid, true, true});
  if (pod.spec.scheduler_name.empty()) pod.spec.scheduler_name = owner.spec.scheduler_name;
  pod.status.replica = Replica{job, role, index};
  pod.status.pinned = !pod.spec.node.empty();
  return pod;
}

void record_result(Cluster& cluster, const Replica& replica, PodPhase outcome) {
  const Job* stored = std::get_if<Job>(cluster.records().find(replica.job));
  if (stored == nullptr) return;
  Job job = *stored;
  RoleResults& results = job.status.results[replica.role];
  (outcome == PodPhase::kSucceeded ? results.succeeded : results.failed).insert(replica.index);
  cluster.update(std::move(job));
}

void advance_job(Cluster& cluster, Serial serial) {
  const Job& stored = std::get<Job>(cluster.records().at(serial));
  const Gang& gang = cluster.gangs().at(serial);
  const JobPhase phase = phase_of(stored, gang);
  if (phase == stored.status.state.phase) return;
  Job job = stored;
  job.status.state.phase = phase;
  job.status.state.since = cluster.now.wall;
  if (phase == JobPhase::kFailed) {
    job.status.state.reason = "PodFailed";
    job.status.state.message = failure_of(gang);
  }
  cluster.update(std::move(job));
}

}  // namespace picket::sched
