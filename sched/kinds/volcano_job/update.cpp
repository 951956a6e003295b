#include "sched/kinds/volcano_job/update.h"

#include <algorithm>

#include "sched/admission/priority_classes.h"
#include "sched/quota/scopes.h"
#include "sched/validation/validate.h"

namespace picket::sched {

namespace {

// The one of that name, or else the one at that index. Null if there is neither.
template <class Named>
const Named* counterpart_in(const std::vector<Named>& stored, const std::vector<Named>& given,
                            std::size_t index) {
  const auto same = std::ranges::find(stored, given[index].name, &Named::name);
  if (same != stored.end() && !same->name.empty()) return &*same;
  const bool renamed =
      index < stored.size() &&
      (stored[index].name.empty() || std::ranges::count(given, stored[index].name, &Named::name) == 0);
  return renamed ? &stored[index] : nullptr;
}

}  // namespace

std::optional<std::string> removed_image(const VolcanoJobSpec& stored, const VolcanoJobSpec& given) {
  for (std::size_t task = 0; task < given.roles.size(); ++task) {
    const Role* old_role = counterpart_in(stored.roles, given.roles, task);
    if (old_role == nullptr) continue;
    for (const auto& [list, name] :
         {std::pair(&PodSpec::containers, "containers"), {&PodSpec::init_containers, "initContainers"}}) {
      const std::vector<Container>& containers = given.roles[task].pod.spec.*list;
      for (std::size_t i = 0; i < containers.size(); ++i) {
        const Container* old = counterpart_in(old_role->pod.spec.*list, containers, i);
        if (old != nullptr && !old->image.empty() && containers[i].image.empty())
          return fmt::format("spec.tasks[{}].template.spec.{}[{}].image", task, name, i);
      }
    }
  }
  return std::nullopt;
}

Verdict<> rederive(const Records& records, const VolcanoJob& stored, VolcanoJob& given) {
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
  Object ranked = VolcanoJob{.spec = {.priority_class = given.spec.priority_class}};
  PICKET_TRY(assign_priority(records, ranked));
  given.status.rank = object_cast<VolcanoJob>(ranked).status.rank;
  return {};
}

Verdict<> check_class_may_change(const Records& records, const VolcanoJob& stored, const VolcanoJob& given) {
  if (given.spec.priority_class == stored.spec.priority_class) return {};
  for (const Serial quota : records.list(Kind::kResourceQuota, stored.metadata.name_space)) {
    const Scopes scopes = scopes_of(object_cast<ResourceQuota>(records.at(quota)).spec);
    if (std::ranges::count(scopes, QuotaScope::kPriorityClass, &ScopeRequirement::scope) == 0) continue;
    return invalid(stored, "spec.priorityClassName",
                   "a quota counts its pods by their class, so only `picket apply --replace` can change it");
  }
  return {};
}

Verdict<> take_adjustments(VolcanoJob& kept, const VolcanoJob& given) {
  VolcanoJobSpec& spec = kept.spec;
  spec.time_to_live = given.spec.time_to_live;
  const VolcanoJobSpec before = spec;
  spec.min_available = given.spec.min_available;
  spec.priority_class = given.spec.priority_class;
  spec.suspend = given.spec.suspend;
  for (std::size_t i = 0; i < std::min(spec.roles.size(), given.spec.roles.size()); ++i) {
    spec.roles[i].replicas = given.spec.roles[i].replicas;
    spec.roles[i].min_available = given.spec.roles[i].min_available;
  }
  if (spec == before) return {};
  const JobPhase phase = kept.status.state.phase;
  if (!may_get_pods(phase)) {
    return invalid(
        kept, "spec",
        fmt::format("the job is {}, so only `picket apply --replace` can change it", name_of(phase)));
  }
  kept.status.rank = given.status.rank;
  kept.status.minimum_by_default = given.status.minimum_by_default;
  return {};
}

}  // namespace picket::sched
