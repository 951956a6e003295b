#include "sched/kinds/volcano_job/reruns.h"

#include <ranges>

#include "sched/kinds/volcano_job/actions.h"
#include "sched/kinds/volcano_job/restart_rules.h"
#include "sched/model/pod/restartable.h"

namespace picket::sched {
namespace {

constexpr std::size_t kRerunsKept = 8;

// Null unless the job exists, and may yet be given pods.
const VolcanoJob* unfinished_job(const Cluster& cluster, Serial serial) {
  const VolcanoJob* job = object_cast<VolcanoJob>(cluster.records().find(serial));
  return job != nullptr && may_get_pods(job->status.state.phase) ? job : nullptr;
}

PhaseReason cause_of_interruption(const VolcanoJob& job, const PodEvent& pod_event) {
  const JobState& state = job.status.state;
  if (pod_event.replica.retired) return {state.reason, state.message};
  if (pod_event.disruption.reason.empty())
    return {"PodDeleted", fmt::format("pod {} was deleted", pod_event.pod)};
  return {pod_event.disruption.reason,
          fmt::format("pod {} was {}", pod_event.pod, pod_event.disruption.message)};
}

}  // namespace

void note_interruption(Cluster& cluster, const PodEvent& pod_event, NewReruns& reruns) {
  const Replica& replica = pod_event.replica;
  const VolcanoJob* job = unfinished_job(cluster, replica.job);
  if (job == nullptr) return;
  PhaseReason cause = cause_of_interruption(*job, pod_event);
  const Role& role = job->spec.roles.at(cluster.gang(replica.job).roles.at(replica.role).position);
  const bool by_restart_policy = replica.retired && !is_suspended(job->status.state.phase);
  if (is_attached(role.pod.metadata) && !by_restart_policy && !is_restartable(*job, role)) {
    return stop_job(cluster, replica.job, JobPhase::kFailed,
                    {std::string(name_of(JobEvent::kPodEvicted)),
                     cause.message + "; `picket run` runs a job again only with --requeue"});
  }
  const Rerun first{std::move(cause.reason), std::move(cause.message), cluster.now.wall};
  reruns.try_emplace(replica.job, first).first->second.replicas[replica.role].insert(replica.index);
}

void record_reruns(Cluster& cluster, NewReruns reruns) {
  for (auto& [serial, rerun] : reruns) {
    const VolcanoJob* stored = unfinished_job(cluster, serial);
    if (stored == nullptr) continue;
    VolcanoJob job = *stored;
    VolcanoJobStatus& status = job.status;
    if (status.rerun_count < INT32_MAX) ++status.rerun_count;
    status.reruns.push_back(std::move(rerun));
    if (status.reruns.size() > kRerunsKept) status.reruns.erase(status.reruns.begin());
    cluster.update(std::move(job));
  }
}

std::string rerun_cause_of(const VolcanoJob& job, const RoleName& role, std::int32_t index) {
  const IndexSet own{{{index, index + 1}}};
  for (const Rerun& rerun : std::views::reverse(job.status.reruns)) {
    const auto replicas = rerun.replicas.find(role);
    if (replicas != rerun.replicas.end() && own.without(replicas->second).ranges.empty())
      return rerun.message;
  }
  return {};
}

}  // namespace picket::sched
