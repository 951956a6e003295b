#include "sched/admission/claim_limits.h"
#include "sched/admission/update_rules.h"
#include "sched/explain/view.h"
#include "sched/kinds/persistent_volume_claim/claim.h"
#include "sched/kinds/persistent_volume_claim/controller.h"
#include "sched/kinds/persistent_volume_claim/protobuf.h"
#include "sched/model/difference.h"
#include "sched/state/claim_binding.h"
#include "sched/validation/storage.h"

namespace picket::sched {
namespace {

// Older manifests name the class here, and Kubernetes lets it win.
constexpr const char* kClassAnnotation = "volume.beta.kubernetes.io/storage-class";

Verdict<> update_claim(PersistentVolumeClaim& kept, PersistentVolumeClaim& given) {
  // A manifest that is applied again lacks what picket filled in.
  if (!given.spec.storage_class) given.spec.storage_class = kept.spec.storage_class;
  if (given.spec.volume.empty()) given.spec.volume = kept.spec.volume;
  if (kept.spec.volume.empty()) kept.spec.volume = given.spec.volume;
  if (kept.status.phase != ClaimPhase::kPending &&
      storage_in(given.spec.resources.requests) < storage_in(kept.spec.resources.requests))
    return invalid(kept, "spec.resources.requests[storage]", "a bound claim cannot shrink");
  kept.spec.resources.requests = given.spec.resources.requests;
  return refuse_change(kept, difference(kept.spec, given.spec));
}

Verdict<> admit_resize(const Cluster& cluster, const PersistentVolumeClaim& stored,
                       const PersistentVolumeClaim& given) {
  ClaimSpec resized = stored.spec;
  resized.resources.requests = given.spec.resources.requests;
  if (resized == stored.spec) return {};
  const PersistentVolume* volume = volume_of(cluster.records(), stored);
  if (volume != nullptr && !is_provisioned(*volume) &&
      storage_in(volume->spec.capacity) < storage_in(resized.resources.requests)) {
    return forbid(given, fmt::format("its volume has only {}, and picket grows only those that it provisions",
                                     storage_in(volume->spec.capacity).text()));
  }
  return forbid_unless(check_claim_limits(cluster, given.metadata.name_space, {resized}, &stored.spec),
                       given);
}

std::string claim_message(const Cluster& cluster, const PersistentVolumeClaim& claim) {
  const Records& records = cluster.records();
  const ClaimHolders* holders =
      cluster.claims().holders_of(claim_ref(claim.metadata.name_space, claim.metadata.name));
  if (claim.metadata.deletion_deadline && holders != nullptr) {
    const std::size_t more = holders->pods.size() - 1;
    return fmt::format("it is deleted once no pod uses it, and pod {}{} still may",
                       records.pod(*holders->pods.begin()).metadata.name,
                       more > 0 ? fmt::format(" and {} more", more) : "");
  }
  if (claim.metadata.deletion_deadline) return {};
  const PersistentVolume* volume = volume_of(records, claim);
  if (volume == nullptr) return why_unbound(records, claim);
  if (!is_provisioned(*volume) || records.find(ref_of(volume->status.node)) != nullptr) return {};
  return fmt::format("its data is on {}, which has left the mesh", volume->status.node);
}

class ClaimKind final : public Descriptor {
 public:
  constexpr ClaimKind()
      : Descriptor({.kind = kKindOf<PersistentVolumeClaim>,
                    .name = "PersistentVolumeClaim",
                    .api_version = "v1",
                    .plural = "persistentvolumeclaims",
                    .short_names = "pvc",
                    .tenants = TenantAccess::kWrite,
                    .derived_status = true,
                    .since = StoreFormat(2)}) {}

  ProtoFields proto_fields() const override { return claim_proto_fields(); }

  Verdict<> normalize(Object& object) const override {
    auto& claim = object_cast<PersistentVolumeClaim>(object);
    const Labels& annotations = claim.metadata.annotations;
    if (const auto named = annotations.find(kClassAnnotation); named != annotations.end())
      claim.spec.storage_class = StorageClassName(named->second);
    return normalize_claim_spec(claim.spec, Field{"spec"});
  }

  Verdict<> admit(const Cluster& cluster, Object& given, const Object* stored) const override {
    auto& claim = object_cast<PersistentVolumeClaim>(given);
    if (stored != nullptr) return admit_resize(cluster, object_cast<PersistentVolumeClaim>(*stored), claim);
    assign_default_class(claim.spec);
    return forbid_unless(check_claim_limits(cluster, claim.metadata.name_space, {claim.spec}), given);
  }

  void derive_status(View& view, Object& object) const override {
    auto& claim = object_cast<PersistentVolumeClaim>(object);
    claim.status.message = claim_message(view.cluster(), claim);
    if (const PersistentVolume* volume = volume_of(view.cluster().records(), claim))
      claim.status.node = volume->status.node;
  }

  std::unique_ptr<Controller> make_controller() const override { return make_claim_controller(); }

  Verdict<> update(Object& kept, Object& given) const override {
    return update_claim(object_cast<PersistentVolumeClaim>(kept), object_cast<PersistentVolumeClaim>(given));
  }

  std::optional<Submission> submission(Object& /*object*/) const override { return std::nullopt; }
  // The message names only the claim's own namespace.
  std::vector<std::string*> messages(Object& /*object*/) const override { return {}; }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& claim = object_cast<PersistentVolumeClaim>(object);
    const ClaimStatus& status = claim.status;
    return {{"STATUS", claim.metadata.deletion_deadline ? "Terminating" : cell_text(status.phase)},
            {"VOLUME", claim.spec.volume.text},
            {"CAPACITY", status.capacity.empty() ? "" : storage_in(status.capacity).text()},
            {"ACCESS MODES", modes_text(status.access_modes)},
            {"STORAGECLASS", claim.spec.storage_class.value_or(StorageClassName()).text},
            {"NODE", status.node.text, Cell::Shown::kIfAny},
            why_cell(status.message)};
  }
};

}  // namespace

const Descriptor& Registration<kKindOf<PersistentVolumeClaim>>::descriptor() {
  static constexpr ClaimKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
