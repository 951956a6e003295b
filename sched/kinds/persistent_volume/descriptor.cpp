#include "sched/admission/update_rules.h"
#include "sched/kinds/persistent_volume/controller.h"
#include "sched/kinds/persistent_volume/protobuf.h"
#include "sched/kinds/persistent_volume/volume.h"
#include "sched/model/difference.h"
#include "sched/validation/pod_spec.h"
#include "sched/validation/storage.h"

namespace picket::sched {
namespace {

constexpr std::size_t kMountOptionBytesMax = 2048;  // The kernel reads one page of options.

Verdict<> check_mount_options(const PersistentVolumeSpec& spec, const Field& at) {
  if (spec.mount_options.empty()) return {};
  if (!spec.nfs) return at.invalid("only an nfs volume takes mount options");
  const std::string all = join(spec.mount_options, ",");
  if (all.size() > kMountOptionBytesMax)
    return at.invalid(fmt::format("must have at most {} bytes in all", kMountOptionBytesMax));
  return at.check(check_no_nul(all));
}

Verdict<> normalize_volume_source(PersistentVolumeSpec& spec, const Field& at) {
  if (int{spec.local.has_value()} + int{spec.host_path.has_value()} + int{spec.nfs.has_value()} != 1)
    return at.invalid("a volume has one of local, hostPath and nfs");
  if (spec.nfs) return normalize_nfs(*spec.nfs, at / "nfs");
  if (spec.host_path) return (at / "hostPath" / "path").check(normalize_absolute(spec.host_path->path));
  if (!spec.nodes) return (at / "nodeAffinity").invalid("a local volume must say which node has it");
  return (at / "local" / "path").check(normalize_absolute(spec.local->path));
}

Verdict<> normalize_volume_spec(PersistentVolumeSpec& spec, const Field& at) {
  PICKET_TRY(check_access_modes(spec.access_modes, at / "accessModes"));
  PICKET_TRY(check_storage_amount(spec.capacity, at / "capacity"));
  if (spec.capacity.size() > 1) return (at / "capacity").invalid("must have only storage");
  PICKET_TRY(normalize_volume_source(spec, at));
  PICKET_TRY(check_mount_options(spec, at / "mountOptions"));
  if (!spec.storage_class.empty())
    PICKET_TRY((at / "storageClassName").check(check_dns_name(spec.storage_class.text)));
  if (spec.nodes) {
    const Field required = at / "nodeAffinity" / "required";
    if (!spec.nodes->required) return required.invalid("a node selector is required");
    PICKET_TRY(check_node_selector(*spec.nodes->required, required));
  }
  if (spec.claim) {
    if (spec.claim->name_space.empty()) spec.claim->name_space = NamespaceName(kDefaultName);
    PICKET_TRY((at / "claimRef" / "namespace").check(check_dns_label(spec.claim->name_space.text)));
    PICKET_TRY((at / "claimRef" / "name").check(check_dns_name(spec.claim->name.text)));
  }
  return normalize_volume_mode(spec.mode, at / "volumeMode");
}

Verdict<> update_volume(PersistentVolume& kept, PersistentVolume& given) {
  PersistentVolumeSpec& spec = kept.spec;
  // A bound volume keeps its claim, which a manifest that is applied again does not name in full.
  if (kept.status.phase == VolumePhase::kBound) {
    const std::optional<ClaimReference>& named = given.spec.claim;
    if (named && (named->name != spec.claim->name || named->name_space != spec.claim->name_space))
      return invalid(kept, "spec.claimRef", "the volume is bound: delete its claim first");
    given.spec.claim = spec.claim;
  }
  if (is_to_be_wiped(kept) && (given.spec.claim != spec.claim || given.spec.reclaim != spec.reclaim))
    return forbid(kept, "its node may already be deleting its data");
  spec.claim = given.spec.claim;
  spec.capacity = given.spec.capacity;
  spec.access_modes = given.spec.access_modes;
  spec.reclaim = given.spec.reclaim;
  spec.storage_class = given.spec.storage_class;
  spec.mount_options = given.spec.mount_options;
  if (!spec.nodes) spec.nodes = given.spec.nodes;
  if (!given.spec.nodes) given.spec.nodes = spec.nodes;  // picket sets it at a hostPath's first use.
  return refuse_change(kept, difference(spec, given.spec));
}

class VolumeKind final : public Descriptor {
 public:
  constexpr VolumeKind()
      : Descriptor({.kind = kKindOf<PersistentVolume>,
                    .name = "PersistentVolume",
                    .api_version = "v1",
                    .plural = "persistentvolumes",
                    .short_names = "pv",
                    .namespaced = false,
                    .since = StoreFormat(2)}) {}

  Verdict<> normalize(Object& object) const override {
    return normalize_volume_spec(object_cast<PersistentVolume>(object).spec, Field{"spec"});
  }

  Verdict<> update(Object& kept, Object& given) const override {
    return update_volume(object_cast<PersistentVolume>(kept), object_cast<PersistentVolume>(given));
  }

  std::unique_ptr<Controller> make_controller() const override { return make_volume_controller(); }

  std::optional<Submission> submission(Object& /*object*/) const override { return std::nullopt; }
  // Tenants cannot read volumes.
  std::vector<std::string*> messages(Object& /*object*/) const override { return {}; }

  ProtoFields proto_fields() const override { return volume_proto_fields(); }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& volume = object_cast<PersistentVolume>(object);
    const PersistentVolumeSpec& spec = volume.spec;
    return {{"CAPACITY", storage_in(spec.capacity).text()},
            {"ACCESS MODES", modes_text(spec.access_modes)},
            {"RECLAIM POLICY", cell_text(spec.reclaim)},
            {"STATUS", volume.metadata.deletion_deadline ? "Terminating" : cell_text(volume.status.phase)},
            {"CLAIM", spec.claim ? fmt::format("{}/{}", spec.claim->name_space, spec.claim->name) : ""},
            {"STORAGECLASS", spec.storage_class.text},
            {"NODE", volume.status.node.text, Cell::Shown::kIfAny},
            {"SOURCE", source_text(spec), Cell::Shown::kWide},
            why_cell(volume.status.message)};
  }
};

}  // namespace

const Descriptor& Registration<kKindOf<PersistentVolume>>::descriptor() {
  static constexpr VolumeKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
