#include "sched/explain/view.h"
#include "sched/kinds/apps/conditions.h"
#include "sched/kinds/apps/controller.h"
#include "sched/kinds/deployment/controller.h"
#include "sched/kinds/deployment/deployment.h"
#include "sched/validation/field.h"

namespace picket::sched {
namespace {

Verdict<> normalize_strategy(DeploymentStrategy& strategy) {
  const Field at{"spec.strategy.rollingUpdate"};
  if (strategy.type == DeploymentStrategyType::kRecreate)
    return strategy.rolling ? at.invalid("it does not go with the type Recreate") : Verdict<>();
  return normalize_rolling_update(strategy.rolling, {CountOrPercent("25%"), CountOrPercent("25%")}, at);
}

ProtoFields deployment_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"Deployment", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"Deployment", 2, "spec", kMessage, kOmitEmpty, "DeploymentSpec"},
      {"Deployment", 3, "status", kIgnored},
      {"DeploymentSpec", 1, "replicas", kInteger, kOptional},
      {"DeploymentSpec", 2, "selector", kMessage, kOptional, "LabelSelector"},
      {"DeploymentSpec", 3, "template", kMessage, kOmitEmpty, "PodTemplateSpec"},
      {"DeploymentSpec", 4, "strategy", kMessage, kOmitEmpty, "DeploymentStrategy"},
      {"DeploymentSpec", 5, "minReadySeconds", kInteger},
      {"DeploymentSpec", 6, "revisionHistoryLimit", kInteger, kOptional},
      {"DeploymentSpec", 7, "paused", kFlag},
      {"DeploymentSpec", 9, "progressDeadlineSeconds", kInteger, kOptional},
      {"DeploymentStrategy", 1, "type"},
      {"DeploymentStrategy", 2, "rollingUpdate", kMessage, kOptional, "RollingUpdateDeployment"},
      {"RollingUpdateDeployment", 1, "maxUnavailable", kIntOrString, kOptional},
      {"RollingUpdateDeployment", 2, "maxSurge", kIntOrString, kOptional},
  });
  return kRows;
}

class DeploymentKind final : public AppKind {
 public:
  constexpr DeploymentKind()
      : AppKind({.kind = kKindOf<Deployment>,
                 .name = "Deployment",
                 .plural = "deployments",
                 .short_names = "deploy",
                 .owns = kKindOf<ReplicaSet>,
                 .has_scale = true}) {}

  ProtoFields proto_fields() const override { return deployment_proto_fields(); }

  std::optional<AppParts> app(Object& object) const override {
    auto& typed = object_cast<Deployment>(object);
    return AppParts{&typed.spec, &typed.status, &typed.spec.replicas};
  }

  // A merge patch that sets Recreate leaves behind the bounds that were filled in as defaults.
  Verdict<> prepare(const Cluster& /*cluster*/, Object& given, const Object* stored) const override {
    DeploymentStrategy& strategy = object_cast<Deployment>(given).spec.strategy;
    if (stored != nullptr && strategy.type == DeploymentStrategyType::kRecreate &&
        strategy.rolling == object_cast<Deployment>(*stored).spec.strategy.rolling)
      strategy.rolling.reset();
    return {};
  }

  Verdict<> normalize(Object& object) const override {
    PICKET_TRY(normalize_app(object));
    DeploymentSpec& spec = object_cast<Deployment>(object).spec;
    PICKET_TRY(normalize_strategy(spec.strategy));
    PICKET_TRY(normalize_history_limit(spec.history_limit));
    if (spec.paused == false) spec.paused.reset();
    spec.progress_deadline = spec.progress_deadline.value_or(Seconds(600));
    if (*spec.progress_deadline > spec.min_ready.value_or(Seconds(0))) return {};
    return Field{"spec.progressDeadlineSeconds"}.invalid("it must be above minReadySeconds");
  }

  Verdict<> update(Object& kept, Object& given) const override {
    // The controller writes this one, so a replacement that lacks it changes nothing.
    const Labels& annotations = kept.metadata().annotations;
    if (const auto revision = annotations.find(kRevisionAnnotation); revision != annotations.end())
      given.metadata().annotations[revision->first] = revision->second;
    return update_app<Deployment>(kept, given);
  }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& deployment = object_cast<Deployment>(object);
    const DeploymentStatus& status = deployment.status;
    return app_columns(object,
                       {{"READY", fmt::format("{}/{}", status.ready, deployment.spec.replicas.value_or(1))},
                        {"UP-TO-DATE", std::to_string(status.updated)},
                        {"AVAILABLE", std::to_string(status.available)}});
  }

  void derive_status(View& view, Object& object) const override {
    auto& deployment = object_cast<Deployment>(object);
    DeploymentStatus& status = deployment.status;
    const Cluster& cluster = view.cluster();
    std::vector<const AppPods*> sets;
    for (const Serial serial : cluster.dependents_of(deployment.metadata)) {
      const AppPods& pods = pods_of_app(cluster, kKindOf<ReplicaSet>, serial);
      if (pods.all.empty()) continue;
      const bool is_newest =
          revision_of(object_cast<ReplicaSet>(cluster.records().at(serial))) == status.revision;
      sets.insert(is_newest ? sets.begin() : sets.end(), &pods);
    }
    derive_from_pods(view, status, sets);
    if (!view.has_reasons()) return;
    if (!status.halted_by.empty()) {
      status.waiting =
          WaitingReason{kRolloutHalted, condition_of(status, AppCondition::kProgressing)->message};
    } else if (!status.waiting && deployment.spec.paused && status.updated < status.wanted) {
      status.waiting = WaitingReason{"Paused", "its rollout is paused, until `picket rollout resume`"};
    }
  }

  void report(const Object& before, const Object& after, Occurrences& found) const override {
    AppKind::report(before, after, found);
    const DeploymentStatus& was = object_cast<Deployment>(before).status;
    const DeploymentStatus& is = object_cast<Deployment>(after).status;
    if (is.revision != was.revision)
      found.push_back(
          {Severity::kRoutine, "RolloutStarted", fmt::format("rolling out revision {}", is.revision)});
    if (is.displaced_set && !was.displaced_set) {
      found.push_back({Severity::kWarning, "NoRoomToSurge",
                       "a new pod fits only in an old one's place, so the old one is stopped first"});
    }
  }

  std::unique_ptr<Controller> make_controller() const override { return make_deployment_controller(); }
};

}  // namespace

const Descriptor& Registration<kKindOf<Deployment>>::descriptor() {
  static constexpr DeploymentKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
