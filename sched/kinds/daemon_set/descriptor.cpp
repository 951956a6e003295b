#include "sched/kinds/controller_revision/controller_revision.h"
#include "sched/kinds/daemon_set/controller.h"
#include "sched/kinds/daemon_set/daemon_set.h"
#include "sched/state/placement_rules.h"

namespace picket::sched {
namespace {

Verdict<> normalize_strategy(DaemonSetStrategy& strategy) {
  if (strategy.type == UpdateStrategyType::kOnDelete) return {};
  const Field at{"spec.updateStrategy.rollingUpdate"};
  PICKET_TRY(normalize_rolling_update(strategy.rolling, {CountOrPercent("1"), CountOrPercent("0")}, at));
  PICKET_TRY((at / "maxSurge").check(check_count_or_percent(*strategy.rolling->max_surge, true)));
  if (is_zero(*strategy.rolling->max_surge) || is_zero(*strategy.rolling->max_unavailable)) return {};
  return (at / "maxSurge").invalid("it needs maxUnavailable: 0");
}

ProtoFields daemon_set_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"DaemonSet", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"DaemonSet", 2, "spec", kMessage, kOmitEmpty, "DaemonSetSpec"},
      {"DaemonSet", 3, "status", kIgnored},
      {"DaemonSetSpec", 1, "selector", kMessage, kOptional, "LabelSelector"},
      {"DaemonSetSpec", 2, "template", kMessage, kOmitEmpty, "PodTemplateSpec"},
      {"DaemonSetSpec", 3, "updateStrategy", kMessage, kOmitEmpty, "DeploymentStrategy"},
      {"DaemonSetSpec", 4, "minReadySeconds", kInteger},
      {"DaemonSetSpec", 6, "revisionHistoryLimit", kInteger, kOptional},
  });
  return kRows;
}

class DaemonSetKind final : public AppKind {
 public:
  constexpr DaemonSetKind()
      : AppKind({.kind = kKindOf<DaemonSet>,
                 .name = "DaemonSet",
                 .plural = "daemonsets",
                 .short_names = "ds",
                 .owns = Kind::kPod,
                 .keeps = kKindOf<ControllerRevision>}) {}

  std::optional<AppParts> app(Object& object) const override {
    auto& typed = object_cast<DaemonSet>(object);
    return AppParts{&typed.spec, &typed.status, nullptr};
  }

  Verdict<> normalize(Object& object) const override {
    PICKET_TRY(normalize_app(object));
    DaemonSetSpec& spec = object_cast<DaemonSet>(object).spec;
    PICKET_TRY(normalize_strategy(spec.strategy));
    return normalize_history_limit(spec.history_limit);
  }

  Verdict<> update(Object& kept, Object& given) const override { return update_app<DaemonSet>(kept, given); }

  ProtoFields proto_fields() const override { return daemon_set_proto_fields(); }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& set = object_cast<DaemonSet>(object);
    const DaemonSetStatus& status = set.status;
    return app_columns(object,
                       {{"DESIRED", std::to_string(status.wanted)},
                        {"CURRENT", std::to_string(status.pods)},
                        {"READY", std::to_string(status.ready)},
                        {"UP-TO-DATE", std::to_string(status.updated)},
                        {"AVAILABLE", std::to_string(status.available)},
                        {"NODE SELECTOR", text_of(requirements_in({set.spec.pod.spec.node_selector}))}});
  }

  std::unique_ptr<Controller> make_controller() const override { return make_daemon_set_controller(); }
};

}  // namespace

const Descriptor& Registration<kKindOf<DaemonSet>>::descriptor() {
  static constexpr DaemonSetKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
