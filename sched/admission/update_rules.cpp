#include "sched/admission/update_rules.h"

#include "sched/admission/limit_ranges.h"
#include "sched/admission/priority_classes.h"
#include "sched/validation/validate.h"

namespace picket::sched {

tl::unexpected<Refusal> forbid(const Object& object, std::string_view why, std::string field) {
  return refuse(Reason::kForbidden, fmt::format("{} is forbidden: {}", title_of(ref_of(object)), why),
                std::move(field));
}

Verdict<> forbid_unless(const Verdict<>& verdict, const Object& object) {
  if (verdict) return {};
  return forbid(object, verdict.error().message, verdict.error().field);
}

Verdict<> refuse_change(const Object& object, const std::optional<std::string>& field) {
  if (!field) return {};
  return invalid(
      object, *field,
      fmt::format("field is immutable: delete the {} and create it again", name_of(kind_of(object))));
}

void inherit_admitted(const PodSpec& kept, PodSpec& given) {
  inherit_priority(kept, given);
  inherit_default_amounts(kept, given);
  if (given.pull_secrets.empty()) given.pull_secrets = kept.pull_secrets;
}

std::optional<Field> removed_image(const PodSpec& stored, const PodSpec& given, const Field& at) {
  for (const auto& [list, name] :
       {std::pair(&PodSpec::containers, "containers"), {&PodSpec::init_containers, "initContainers"}}) {
    const std::vector<Container>& containers = given.*list;
    for (std::size_t i = 0; i < containers.size(); ++i) {
      const Container* old = counterpart_in(stored.*list, containers, i);
      if (old != nullptr && !old->image.empty() && containers[i].image.empty())
        return (at / name)[i] / "image";
    }
  }
  return std::nullopt;
}

}  // namespace picket::sched
