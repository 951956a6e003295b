#include "sched/admission/priority_classes.h"
#include "sched/kinds/core/plain_kind.h"
#include "sched/kinds/core/protobuf.h"
#include "sched/state/cluster.h"
#include "sched/validation/pod_spec.h"

namespace picket::sched {
namespace {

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

class PriorityClassKind final : public PlainKind {
 public:
  constexpr PriorityClassKind()
      : PlainKind({.kind = Kind::kPriorityClass,
                   .name = "PriorityClass",
                   .api_version = "scheduling.k8s.io/v1",
                   .plural = "priorityclasses",
                   .short_names = "pc",
                   .namespaced = false,
                   .tenants = TenantAccess::kRead}) {}

  ProtoFields proto_fields() const override { return priority_class_proto_fields(); }

  Verdict<> normalize(Object& object) const override {
    return normalize_kind(object_cast<PriorityClass>(object));
  }

  Verdict<> update(Object& stored, Object& object) const override {
    auto& kept = object_cast<PriorityClass>(stored);
    auto& given = object_cast<PriorityClass>(object);
    if (given.value != kept.value) return refuse_change(kept, "value");
    if (given.preemption != kept.preemption) return refuse_change(kept, "preemptionPolicy");
    kept.global_default = given.global_default;
    kept.description = std::move(given.description);
    return {};
  }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& each = object_cast<PriorityClass>(object);
    return {{"VALUE", std::to_string(each.value.value)},
            {"GLOBAL-DEFAULT", each.global_default.value_or(false) ? "true" : "false"},
            {"PREEMPTIONPOLICY", cell_text(each.preemption)}};
  }

  Verdict<> admit(const Cluster& cluster, Object& given, const Object* /*stored*/) const override {
    const PriorityClass* current =
        object_cast<PriorityClass>(given).global_default ? default_class(cluster.records()) : nullptr;
    if (current == nullptr || current->metadata.name == metadata_of(given).name) return {};
    return forbid(given,
                  fmt::format("{} is the default already, and there can be only one", current->metadata.name),
                  "globalDefault");
  }

  Verdict<> check_deletion(const Cluster& /*cluster*/, const Object& stored) const override {
    return is_system_class(metadata_of(stored).name) ? refuse_deletion_of_built_in(stored) : Verdict<>();
  }
};

}  // namespace

const Descriptor& Registration<Kind::kPriorityClass>::descriptor() {
  static constexpr PriorityClassKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
