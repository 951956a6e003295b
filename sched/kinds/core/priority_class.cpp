#include "sched/admission/priority_classes.h"
#include "sched/validation/kinds.h"

namespace picket::sched {

Verdict<> check_class_name(const PriorityClassName& name, const Field& spec) {
  return name.empty() ? Verdict<>() : (spec / "priorityClassName").check(check_dns_name(name.text));
}

Verdict<> normalize_kind(PriorityClass& given) {
  if (given.global_default == false) given.global_default.reset();
  PICKET_TRY(Field{"description"}.check(check_no_nul(given.description)));
  if (!is_system_class(ObjectName(likely_name(given.metadata)))) {
    return Field{"value"}.check(check_range(given.value.value, INT32_MIN, kUserPriorityMax.value));
  }
  for (const PriorityClass& known : system_classes()) {
    if (known.metadata.name != given.metadata.name) continue;
    if (given.global_default) return Field{"globalDefault"}.invalid("a system class cannot be the default");
    return {};
  }
  return Field{"metadata.name"}.invalid("names that start with \"system-\" are reserved");
}

}  // namespace picket::sched
