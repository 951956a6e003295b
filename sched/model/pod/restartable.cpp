#include "sched/model/pod/restartable.h"

#include <algorithm>

#include "sched/model/pod/assignment.h"

namespace picket::sched {
namespace {

bool has_entry(const Labels& entries, const std::string& key, std::string_view value) {
  const auto found = entries.find(key);
  return found != entries.end() && found->second == value;
}

bool is_preemptable_set_to(const Metadata& metadata, std::string_view value) {
  static const std::string key = kPreemptableKey;
  return has_entry(metadata.annotations, key, value) || has_entry(metadata.labels, key, value);
}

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
  return has_entry(job.metadata.annotations, kRequeueAnnotation, "true") ||
         is_preemptable_set_to(job.metadata, "true") || is_preemptable_set_to(role.pod.metadata, "true") ||
         restarts_on_loss(job.spec.policies, any_restart) || restarts_on_loss(role.policies, any_restart) ||
         std::ranges::any_of(job.spec.roles, restarts_all);
}

bool is_restartable(const Object& owner, const Pod& pod) {
  if (is_preemptable_set_to(pod.metadata, "true")) return true;
  const VolcanoJob* job = object_cast<VolcanoJob>(&owner);
  if (job == nullptr) return is_preemptable_set_to(metadata_of(owner), "true");
  return is_restartable(*job, *std::ranges::find(job->spec.roles, pod.status.replica->role, &Role::name));
}

bool is_protected(const Metadata& metadata) { return is_preemptable_set_to(metadata, "false"); }

bool is_attached(const Metadata& metadata) {
  return has_entry(metadata.annotations, kAttachedAnnotation, "true");
}

bool lists_event(const Policy& policy, JobEvent event) {
  const auto covers = [&](JobEvent each) { return each == event || each == JobEvent::kAny; };
  return (policy.event && covers(*policy.event)) || std::ranges::any_of(policy.events, covers);
}

}  // namespace picket::sched
