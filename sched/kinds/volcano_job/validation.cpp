#include "sched/kinds/volcano_job/validation.h"

#include <algorithm>
#include <set>

#include "sched/kinds/volcano_job/volumes.h"
#include "sched/state/placement_rules.h"
#include "sched/validation/pod_spec.h"

namespace picket::sched {
namespace {

constexpr std::size_t kRolesMax = 1'000;  // To place a job takes the square of this.

// Neither of the two that are accepted promises anything.
Verdict<> normalize_topology_policy(std::string& policy, const Field& at) {
  const std::string given = std::exchange(policy, {});
  if (given.empty() || given == "none" || given == "best-effort") return {};
  return at.invalid(in_quotes(given) + " is not supported: picket does not align pods with NUMA nodes");
}

Verdict<> normalize_role(Role& role, const Field& at) {
  PICKET_TRY(normalize_topology_policy(role.topology_policy, at / "topologyPolicy"));
  PICKET_TRY((at / "name").check(check_dns_label(role.name.text)));
  PICKET_TRY((at / "replicas").check(check_range(role.replicas, 0, kReplicasMax)));
  role.min_available = role.min_available.value_or(role.replicas);
  PICKET_TRY((at / "minAvailable").check(check_range(*role.min_available, 0, role.replicas)));
  PICKET_TRY(check_labels_and_annotations(role.pod.metadata, at / "template" / "metadata"));
  PICKET_TRY(check_placement(role.pod.metadata.annotations, at / "template" / "metadata" / "annotations"));
  return normalize_spec(role.pod.spec, at / "template" / "spec");
}

Verdict<> normalize_spec(VolcanoJobSpec& spec, const Field& at) {
  if (spec.roles.empty()) return (at / "tasks").invalid("at least one task is required");
  if (spec.roles.size() > kRolesMax)
    return (at / "tasks").invalid(fmt::format("a job has at most {} tasks", kRolesMax));
  std::set<RoleName> seen;
  std::int32_t replicas = 0;
  std::int32_t minimums = 0;
  for (std::size_t i = 0; i < spec.roles.size(); ++i) {
    Role& role = spec.roles[i];
    const Field field = (at / "tasks")[i];
    if (role.name.empty()) role.name = RoleName(fmt::format("default{}", i));
    PICKET_TRY(normalize_role(role, field));
    if (!seen.insert(role.name).second) {
      return (field / "name").invalid("another task is named " + in_quotes(role.name.text));
    }
    replicas += role.replicas;
    minimums += *role.min_available;
    if (replicas > kReplicasMax) {
      return (field / "replicas").invalid(fmt::format("a job has at most {} replicas in all", kReplicasMax));
    }
  }
  if (spec.min_available == 0) spec.min_available = minimums;
  PICKET_TRY((at / "minAvailable").check(check_range(spec.min_available, 0, replicas)));
  PICKET_TRY(normalize_lifecycle(spec, at));
  PICKET_TRY(normalize_job_volumes(spec, at / "volumes"));
  PICKET_TRY(check_scheduler_name(spec.scheduler_name, at));
  PICKET_TRY(check_class_name(spec.priority_class, at));
  return normalize_queue_name(spec.queue, at);
}

Verdict<> check_pod_names(const VolcanoJob& job) {
  for (std::size_t i = 0; i < job.spec.roles.size(); ++i) {
    const Role& role = job.spec.roles[i];
    const std::string last =
        fmt::format("{}-{}-{}", likely_name(job.metadata), role.name, std::max(role.replicas - 1, 0));
    if (last.size() <= kLabelLengthMax) continue;
    return (Field{"spec.tasks"}[i] / "name")
        .invalid(
            fmt::format("the pod name {} would have over {} characters: shorten the job's or the task's name",
                        in_quotes(last), kLabelLengthMax));
  }
  return {};
}

}  // namespace

Verdict<> normalize_job(VolcanoJob& job) {
  const Labels& annotations = job.metadata.annotations;
  PICKET_TRY(check_placement(annotations, Field{"metadata.annotations"}));
  if (const auto style = annotations.find(kPlacementAnnotation); style != annotations.end()) {
    for (Role& role : job.spec.roles) role.pod.metadata.annotations.insert(*style);
  }
  PICKET_TRY(normalize_spec(job.spec, Field{"spec"}));
  PICKET_TRY(check_plugins(job));
  return check_pod_names(job);
}

}  // namespace picket::sched
