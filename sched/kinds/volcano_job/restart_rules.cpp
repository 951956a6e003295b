#include "sched/kinds/volcano_job/restart_rules.h"

#include <algorithm>

#include "sched/model/pod/restartable.h"

namespace picket::sched {
namespace {

bool restarts_on_loss(const std::vector<Policy>& policies, std::initializer_list<JobAction> actions) {
  return std::ranges::any_of(policies, [&](const Policy& policy) {
    return std::ranges::count(actions, policy.action.value()) > 0 &&
           (lists_event(policy, JobEvent::kPodFailed) || lists_event(policy, JobEvent::kPodEvicted));
  });
}

}  // namespace

bool is_restartable(const VolcanoJob& job, const Role& role) {
  using enum JobAction;
  const auto any_restart = {kRestartJob, kRestartTask, kRestartPod};
  const auto restarts_all = [](const Role& each) { return restarts_on_loss(each.policies, {kRestartJob}); };
  return is_requeued(job.metadata) || is_preemptable(job.metadata) || is_preemptable(role.pod.metadata) ||
         restarts_on_loss(job.spec.policies, any_restart) || restarts_on_loss(role.policies, any_restart) ||
         std::ranges::any_of(job.spec.roles, restarts_all);
}

bool lists_event(const Policy& policy, JobEvent event) {
  const auto covers = [&](JobEvent each) { return each == event || each == JobEvent::kAny; };
  return (policy.event && covers(*policy.event)) || std::ranges::any_of(policy.events, covers);
}

}  // namespace picket::sched
