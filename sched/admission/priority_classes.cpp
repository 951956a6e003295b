#include "sched/admission/priority_classes.h"

#include "sched/validation/field.h"

namespace picket::sched {
namespace {

// With no name it is the default class, and failing that a nameless one of value 0.
Verdict<PriorityClass> class_named(const Records& records, const PriorityClassName& name, const Field& spec) {
  const PriorityClass* found =
      name.empty()
          ? default_class(records)
          : object_cast<PriorityClass>(records.find({Kind::kPriorityClass, {}, ObjectName(name.text)}));
  if (found != nullptr) return *found;
  if (name.empty()) return PriorityClass();
  return refuse(Reason::kForbidden, fmt::format("no PriorityClass with name {} was found", name),
                (spec / "priorityClassName").path);
}

Verdict<> assign_to_spec(const Records& records, PodSpec& spec, const PriorityClassName& fallback,
                         const Field& at) {
  const bool names_none = spec.priority_class.empty();
  const PriorityClass found =
      PICKET_TRY(class_named(records, names_none ? fallback : spec.priority_class, at));
  const auto contradicts = [&](const char* field, const auto& value) {
    return refuse(
        Reason::kForbidden,
        fmt::format("{} comes from the pod's PriorityClass, which makes it {}: leave it out, and set "
                    "priorityClassName",
                    field, value),
        (at / field).path);
  };
  if (spec.priority && spec.priority != found.value) return contradicts("priority", found.value);
  if (spec.preemption && spec.preemption != found.preemption) {
    return contradicts("preemptionPolicy", name_of(found.preemption));
  }
  spec.priority_class = PriorityClassName(found.metadata.name.text);
  spec.class_by_default = names_none && !spec.priority_class.empty();
  spec.priority = found.value;
  spec.preemption = found.preemption;
  return {};
}

}  // namespace

std::vector<PriorityClass> system_classes() {
  return {{.metadata = {ObjectName("system-cluster-critical")},
           .value = Priority(2'000'000'000),
           .description = "For pods that the cluster cannot do without."},
          {.metadata = {ObjectName("system-node-critical")},
           .value = Priority(2'000'001'000),
           .description = "For pods that their node cannot do without."}};
}

bool is_system_class(const ObjectName& name) { return name.text.starts_with("system-"); }

const PriorityClass* default_class(const Records& records) {
  for (const Serial serial : records.list(Kind::kPriorityClass, {})) {
    const auto& each = object_cast<PriorityClass>(records.at(serial));
    if (each.global_default.value_or(false)) return &each;
  }
  return nullptr;
}

Verdict<Rank> rank_of(const Records& records, const PriorityClassName& name, const Field& spec) {
  const PriorityClass found = PICKET_TRY(class_named(records, name, spec));
  return Rank{found.value, found.preemption};
}

Verdict<> assign_priority(const Records& records, const Submission& submission) {
  const std::optional<Submission::GangClass>& gang = submission.gang_class;
  if (gang) {
    const Rank rank = PICKET_TRY(rank_of(records, gang->name, gang->spec));
    if (gang->rank != nullptr) *gang->rank = rank;
  }
  for (const auto& [spec, at] : submission.templates)
    PICKET_TRY(assign_to_spec(records, *spec, gang ? gang->name : PriorityClassName(), at));
  return {};
}

void inherit_priority(const PodSpec& stored, PodSpec& given) {
  if (given.priority_class.empty() && stored.class_by_default) given.priority_class = stored.priority_class;
  if (!given.priority) given.priority = stored.priority;
  if (!given.preemption) given.preemption = stored.preemption;
}

}  // namespace picket::sched
