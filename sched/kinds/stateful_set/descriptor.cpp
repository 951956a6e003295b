#include "sched/admission/update_rules.h"
#include "sched/kinds/controller_revision/controller_revision.h"
#include "sched/kinds/stateful_set/claims.h"
#include "sched/kinds/stateful_set/controller.h"
#include "sched/validation/storage.h"
#include "sched/validation/validate.h"

namespace picket::sched {
namespace {

Verdict<> normalize_strategy(StatefulSetStrategy& strategy) {
  if (!strategy.type && !strategy.rolling) strategy.rolling.emplace();
  strategy.type = strategy.type.value_or(UpdateStrategyType::kRollingUpdate);
  if (!strategy.rolling) return {};
  const Field at{"spec.updateStrategy.rollingUpdate"};
  if (strategy.type == UpdateStrategyType::kOnDelete)
    return at.invalid("it does not go with the type OnDelete");
  return (at / "partition").check(check_range(strategy.rolling->partition, 0, INT32_MAX));
}

Verdict<> normalize_claim_templates(std::vector<ClaimTemplate>& claims) {
  std::set<ObjectName> seen;
  for (std::size_t i = 0; i < claims.size(); ++i) {
    ClaimTemplate& claim = claims[i];
    const Field at = Field{"spec.volumeClaimTemplates"}[i];
    claim.api_version = "v1";
    claim.kind = name_of(kKindOf<PersistentVolumeClaim>);
    claim.status = {};
    claim.metadata.created_at.reset();
    PICKET_TRY((at / "metadata" / "name").check(check_dns_label(claim.metadata.name.text)));
    if (!seen.insert(claim.metadata.name).second)
      return (at / "metadata" / "name").invalid("another template has that name");
    PICKET_TRY(check_labels_and_annotations(claim.metadata, at / "metadata"));
    PICKET_TRY(normalize_claim_spec(claim.spec, at / "spec"));
  }
  return {};
}

Verdict<> refuse_immutable(const Object& set, const char* field) {
  if (object_cast<StatefulSet>(set).spec.retention.when_deleted == ClaimRetention::kRetain)
    return refuse_change(set, field);
  return invalid(set, field,
                 "field is immutable. Deleting the StatefulSet would delete its claims, so set "
                 "persistentVolumeClaimRetentionPolicy.whenDeleted to Retain before you create it again");
}

ProtoFields stateful_set_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"StatefulSet", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"StatefulSet", 2, "spec", kMessage, kOmitEmpty, "StatefulSetSpec"},
      {"StatefulSet", 3, "status", kIgnored},
      {"StatefulSetSpec", 1, "replicas", kInteger, kOptional},
      {"StatefulSetSpec", 2, "selector", kMessage, kOptional, "LabelSelector"},
      {"StatefulSetSpec", 3, "template", kMessage, kOmitEmpty, "PodTemplateSpec"},
      {"StatefulSetSpec", 4, "volumeClaimTemplates", kMessage, kList, "PersistentVolumeClaim"},
      {"StatefulSetSpec", 5, "serviceName"},
      {"StatefulSetSpec", 6, "podManagementPolicy"},
      {"StatefulSetSpec", 7, "updateStrategy", kMessage, kOmitEmpty, "StatefulSetStrategy"},
      {"StatefulSetSpec", 8, "revisionHistoryLimit", kInteger, kOptional},
      {"StatefulSetSpec", 9, "minReadySeconds", kInteger},
      {"StatefulSetSpec", 10, "persistentVolumeClaimRetentionPolicy", kMessage, kOptional, "ClaimRetention"},
      {"StatefulSetSpec", 11, "ordinals", kMessage, kOptional, "StatefulSetOrdinals"},
      {"StatefulSetStrategy", 1, "type"},
      {"StatefulSetStrategy", 2, "rollingUpdate", kMessage, kOptional, "RollingUpdateStatefulSet"},
      {"RollingUpdateStatefulSet", 1, "partition", kInteger, kOptional},
      {"RollingUpdateStatefulSet", 2, "maxUnavailable", kIntOrString, kOptional},
      {"ClaimRetention", 1, "whenDeleted"},
      {"ClaimRetention", 2, "whenScaled"},
      {"StatefulSetOrdinals", 1, "start", kInteger},
  });
  return kRows;
}

class StatefulSetKind final : public AppKind {
 public:
  constexpr StatefulSetKind()
      : AppKind({.kind = kKindOf<StatefulSet>,
                 .name = "StatefulSet",
                 .plural = "statefulsets",
                 .short_names = "sts",
                 .owns = Kind::kPod,
                 .keeps = kKindOf<ControllerRevision>,
                 .has_scale = true}) {}

  std::optional<AppParts> app(Object& object) const override {
    auto& typed = object_cast<StatefulSet>(object);
    return AppParts{&typed.spec, &typed.status, &typed.spec.replicas};
  }

  // A merge patch that sets OnDelete leaves behind the partition that was filled in as a default.
  Verdict<> prepare(const Cluster& /*cluster*/, Object& given, const Object* stored) const override {
    StatefulSetStrategy& strategy = object_cast<StatefulSet>(given).spec.strategy;
    if (stored != nullptr && strategy.type == UpdateStrategyType::kOnDelete &&
        strategy.rolling == object_cast<StatefulSet>(*stored).spec.strategy.rolling)
      strategy.rolling.reset();
    return {};
  }

  Verdict<> normalize(Object& object) const override {
    auto& set = object_cast<StatefulSet>(object);
    StatefulSetSpec& spec = set.spec;
    // It is the start of each pod's host name.
    PICKET_TRY(Field{"metadata.name"}.check(check_dns_label(likely_name(set.metadata))));
    if (!spec.service.empty())
      PICKET_TRY(Field{"spec.serviceName"}.check(check_dns_label(spec.service.text)));
    PICKET_TRY(
        Field{"spec.ordinals.start"}.check(check_range(spec.first_ordinal(), 0, INT32_MAX - kReplicasMax)));
    PICKET_TRY(normalize_claim_templates(spec.claims));
    PICKET_TRY(normalize_strategy(spec.strategy));
    PICKET_TRY(normalize_history_limit(spec.history_limit));
    // Containers mount the claims, for which the template has no volumes.
    std::vector<Volume>& volumes = spec.pod.spec.volumes;
    const std::size_t own_volumes = volumes.size();
    for (const ClaimTemplate& claim : spec.claims) {
      const VolumeName name(claim.metadata.name.text);
      if (std::ranges::count(volumes, name, &Volume::name) == 0)
        volumes.emplace_back(Volume{name}).claim.emplace().name = claim.metadata.name;
    }
    Verdict<> verdict = normalize_app(object);
    volumes.resize(own_volumes);
    return verdict;
  }

  Verdict<> update(Object& kept, Object& given) const override {
    const StatefulSetSpec& before = object_cast<StatefulSet>(kept).spec;
    const StatefulSetSpec& after = object_cast<StatefulSet>(given).spec;
    if (after.selector != before.selector) return refuse_immutable(kept, "spec.selector");
    if (after.claims != before.claims) return refuse_immutable(kept, "spec.volumeClaimTemplates");
    if (after.service != before.service) return refuse_immutable(kept, "spec.serviceName");
    if (after.management != before.management) return refuse_immutable(kept, "spec.podManagementPolicy");
    return update_app<StatefulSet>(kept, given);
  }

  ProtoFields proto_fields() const override { return stateful_set_proto_fields(); }

  void spare_dependents(Object& object) const override {
    object_cast<StatefulSet>(object).spec.retention.when_deleted = ClaimRetention::kRetain;
  }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& set = object_cast<StatefulSet>(object);
    Cells row = app_columns(
        object, {{"READY", fmt::format("{}/{}", set.status.ready, set.spec.replicas.value_or(1))}});
    std::erase_if(
        row, [](const Cell& cell) { return cell.column == std::string_view("SELECTOR"); });  // As kubectl.
    return row;
  }

  std::unique_ptr<Controller> make_controller() const override { return make_stateful_set_controller(); }
};

}  // namespace

const Descriptor& Registration<kKindOf<StatefulSet>>::descriptor() {
  static constexpr StatefulSetKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
