#include "sched/explain/view.h"
#include "sched/kinds/core/plain_kind.h"
#include "sched/kinds/disruption_budget/controller.h"
#include "sched/validation/pod_spec.h"

namespace picket::sched {
namespace {

class DisruptionBudgetKind final : public PlainKind {
 public:
  constexpr DisruptionBudgetKind()
      : PlainKind({.kind = kKindOf<DisruptionBudget>,
                   .name = "PodDisruptionBudget",
                   .api_version = "policy/v1",
                   .plural = "poddisruptionbudgets",
                   .short_names = "pdb",
                   .tenants = TenantAccess::kWrite,
                   .derived_status = true,
                   .since = StoreFormat(2)}) {}

  ProtoFields proto_fields() const override {
    using enum ProtoValue;
    using enum ProtoForm;
    static constexpr auto kRows = std::to_array<ProtoField>({
        {"PodDisruptionBudget", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
        {"PodDisruptionBudget", 2, "spec", kMessage, kOmitEmpty, "PodDisruptionBudgetSpec"},
        {"PodDisruptionBudget", 3, "status", kIgnored},
        {"PodDisruptionBudgetSpec", 1, "minAvailable", kIntOrString, kOptional},
        {"PodDisruptionBudgetSpec", 2, "selector", kMessage, kOptional, "LabelSelector"},
        {"PodDisruptionBudgetSpec", 3, "maxUnavailable", kIntOrString, kOptional},
        {"PodDisruptionBudgetSpec", 4, "unhealthyPodEvictionPolicy", kText, kOptional},
    });
    return kRows;
  }

  Verdict<> normalize(Object& object) const override {
    const DisruptionBudgetSpec& spec = object_cast<DisruptionBudget>(object).spec;
    const Field at{"spec"};
    if (spec.min_available && spec.max_unavailable)
      return at.invalid("give minAvailable or maxUnavailable, not both");
    if (spec.min_available)
      PICKET_TRY((at / "minAvailable").check(check_count_or_percent(*spec.min_available, true)));
    if (spec.max_unavailable)
      PICKET_TRY((at / "maxUnavailable").check(check_count_or_percent(*spec.max_unavailable, true)));
    return spec.selector ? check_selector_terms(*spec.selector, at / "selector") : Verdict<>();
  }

  Verdict<> update(Object& kept, Object& given) const override {
    return take_spec_as_new_generation(object_cast<DisruptionBudget>(kept),
                                       object_cast<DisruptionBudget>(given));
  }

  void complete(Object& object) const override { object.metadata().generation = Generation(1); }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& budget = object_cast<DisruptionBudget>(object);
    const CountOrPercent none("N/A");
    return {{"MIN AVAILABLE", budget.spec.min_available.value_or(none).text},
            {"MAX UNAVAILABLE", budget.spec.max_unavailable.value_or(none).text},
            {"ALLOWED DISRUPTIONS", std::to_string(budget.status.allowed)}};
  }

  void derive_status(View& view, Object& object) const override {
    auto& budget = object_cast<DisruptionBudget>(object);
    const auto& controller =
        dynamic_cast<const DisruptionBudgetController&>(view.cluster().controllers.of(info.kind));
    budget.status = controller.status_of(view.cluster(), budget);
  }

  std::unique_ptr<Controller> make_controller() const override {
    return std::make_unique<DisruptionBudgetController>();
  }
};

}  // namespace

const Descriptor& Registration<kKindOf<DisruptionBudget>>::descriptor() {
  static constexpr DisruptionBudgetKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
