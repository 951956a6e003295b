#include "sched/job_update.h"

#include <algorithm>

#include "sched/priority_classes.h"
#include "sched/state/scope.h"
#include "sched/validate.h"

namespace picket::sched {

Verdict<> rederive(const Records& records, const Job& stored, Job& given) {
  // A minimum that nobody asked for must not keep the job from shrinking.
  std::int64_t replicas = 0;
  for (const Role& role : given.spec.roles) replicas += role.replicas;
  if (stored.status.minimum_by_default && given.spec.min_available == stored.spec.min_available &&
      given.spec.min_available > replicas) {
    given.spec.min_available = 0;
  }
  given.status.minimum_by_default =
      given.spec.min_available == 0 ||
      (stored.status.minimum_by_default && given.spec.min_available == stored.spec.min_available);

  given.status.rank = stored.status.rank;
  if (given.spec.priority_class == stored.spec.priority_class) return {};
  Object ranked = Job{.spec = {.priority_class = given.spec.priority_class}};
  PICKET_TRY(assign_priority(records, ranked));
  given.status.rank = std::get<Job>(ranked).status.rank;
  return {};
}

Verdict<> check_class_may_change(const Records& records, const Job& stored, const Job& given) {
  if (given.spec.priority_class == stored.spec.priority_class) return {};
  for (const Serial quota : records.list(Kind::kResourceQuota, stored.metadata.name_space)) {
    const Scopes scopes = scopes_of(std::get<ResourceQuota>(records.at(quota)).spec);
    if (std::ranges::count(scopes, QuotaScope::kPriorityClass, &ScopeRequirement::scope) == 0) continue;
    return invalid(stored, "spec.priorityClassName",
                   "a quota counts its pods by their class, so only `picket apply --replace` can change it");
  }
  return {};
}

Verdict<> take_adjustments(Job& kept, const Job& given) {
  JobSpec& spec = kept.spec;
  spec.time_to_live = given.spec.time_to_live;
  const JobSpec before = spec;
  spec.min_available = given.spec.min_available;
  spec.priority_class = given.spec.priority_class;
  spec.suspend = given.spec.suspend;
  for (std::size_t i = 0; i < std::min(spec.roles.size(), given.spec.roles.size()); ++i) {
    spec.roles[i].replicas = given.spec.roles[i].replicas;
    spec.roles[i].min_available = given.spec.roles[i].min_available;
  }
  if (spec == before) return {};
  const JobPhase phase = kept.status.state.phase;
  if (!heeds_policies(phase) && !is_suspended(phase)) {
    return invalid(
        kept, "spec",
        fmt::format("the job is {}, so only `picket apply --replace` can change it", name_of(phase)));
  }
  kept.status.rank = given.status.rank;
  kept.status.minimum_by_default = given.status.minimum_by_default;
  return {};
}

}  // namespace picket::sched
