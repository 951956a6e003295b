#include "sched/admission/update_rules.h"
#include "sched/kinds/apps/app_kind.h"
#include "sched/kinds/replica_set/controller.h"
#include "sched/kinds/replica_set/replica_set.h"
#include "sched/state/cluster.h"

namespace picket::sched {
namespace {

ProtoFields replica_set_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"ReplicaSet", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"ReplicaSet", 2, "spec", kMessage, kOmitEmpty, "ReplicaSetSpec"},
      {"ReplicaSet", 3, "status", kIgnored},
      {"ReplicaSetSpec", 1, "replicas", kInteger, kOptional},
      {"ReplicaSetSpec", 2, "selector", kMessage, kOptional, "LabelSelector"},
      {"ReplicaSetSpec", 3, "template", kMessage, kOmitEmpty, "PodTemplateSpec"},
      {"ReplicaSetSpec", 4, "minReadySeconds", kInteger},
  });
  return kRows;
}

class ReplicaSetKind final : public AppKind {
 public:
  constexpr ReplicaSetKind()
      : AppKind({.kind = kKindOf<ReplicaSet>,
                 .name = "ReplicaSet",
                 .plural = "replicasets",
                 .short_names = "rs",
                 .owns = Kind::kPod,
                 .has_scale = true}) {}

  std::optional<AppParts> app(Object& object) const override {
    auto& typed = object_cast<ReplicaSet>(object);
    return AppParts{&typed.spec, &typed.status, &typed.spec.replicas};
  }

  Verdict<> normalize(Object& object) const override { return normalize_app(object); }

  // An undo copies a set's template into its Deployment, so no caller may hand a Deployment a set.
  Verdict<> admit(const Cluster& /*cluster*/, Object& given, const Object* stored) const override {
    if (stored != nullptr && owner_of(*stored)) {
      given.metadata().owners = stored->metadata().owners;
    } else if (owner_of(given)) {
      return forbid(given, "a Deployment makes its own ReplicaSets", "metadata.ownerReferences");
    }
    return {};
  }

  Verdict<> update(Object& kept, Object& given) const override { return update_app<ReplicaSet>(kept, given); }

  ProtoFields proto_fields() const override { return replica_set_proto_fields(); }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& set = object_cast<ReplicaSet>(object);
    return app_columns(object, {{"DESIRED", std::to_string(set.spec.replicas.value_or(1))},
                                {"CURRENT", std::to_string(set.status.pods)},
                                {"READY", std::to_string(set.status.ready)}});
  }

  std::unique_ptr<Controller> make_controller() const override { return make_replica_set_controller(); }
};

}  // namespace

const Descriptor& Registration<kKindOf<ReplicaSet>>::descriptor() {
  static constexpr ReplicaSetKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
