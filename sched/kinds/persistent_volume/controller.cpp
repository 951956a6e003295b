#include "sched/kinds/persistent_volume/controller.h"

#include "sched/state/claim_binding.h"
#include "sched/state/cluster.h"

namespace picket::sched {
namespace {

// For a volume whose claim is gone.
void release_volume(PersistentVolume& volume) {
  PersistentVolumeStatus& status = volume.status;
  if (is_to_be_wiped(volume) && status.phase == VolumePhase::kFailed) return;
  const ReclaimPolicy policy = volume.spec.reclaim;
  status.phase = VolumePhase::kReleased;
  if (policy == ReclaimPolicy::kRetain) {
    status.message = "its claim is gone, and its data is kept; remove spec.claimRef to use it again";
  } else if (is_to_be_wiped(volume)) {
    status.message = fmt::format("it waits for node {} to delete its data", status.node);
  } else {
    status.phase = VolumePhase::kFailed;
    status.message = fmt::format("its policy is {}, but its data is kept: picket {}", name_of(policy),
                                 is_provisioned(volume) ? "does not recycle" : "deletes only what it made");
  }
}

void sync_volume(Cluster& cluster, PersistentVolume volume) {
  const Records& records = cluster.records();
  const std::optional<ClaimReference>& named = volume.spec.claim;
  const PersistentVolumeClaim* claim = named ? find_claim(records, named->name_space, named->name) : nullptr;
  const bool claimed = claim != nullptr && is_reserved_for(volume, *claim);
  if (claimed && claim->status.phase == ClaimPhase::kBound && claim->spec.volume == volume.metadata.name)
    return;
  if (named && !named->uid.empty() && !claimed) {
    release_volume(volume);
  } else {
    volume.status.phase = VolumePhase::kAvailable;
    volume.status.message.clear();
  }
  const bool awaits_node = is_to_be_wiped(volume) && volume.status.phase == VolumePhase::kReleased &&
                           records.find(ref_of(volume.status.node)) != nullptr;
  if (volume.metadata.deletion_deadline && !awaits_node) return cluster.erase(volume.metadata.created_in);
  cluster.update(std::move(volume));
}

// A hostPath names no node, so a pod that moved would find another node's directory, most likely empty.
void note_first_use(Cluster& cluster, PersistentVolume volume, const NodeName& node) {
  volume.status.used = true;
  const std::optional<ClaimReference>& named = volume.spec.claim;
  const PersistentVolumeClaim* claim =
      named ? find_claim(cluster.records(), named->name_space, named->name) : nullptr;
  if (volume.spec.host_path && !volume.spec.nodes && claim != nullptr && is_exclusive(claim->spec))
    volume.spec.nodes = VolumeNodeAffinity{selector_of(node)};
  cluster.update(std::move(volume));
}

class VolumeController final : public Controller {
 public:
  [[nodiscard]] std::unique_ptr<Controller> clone() const override {
    return std::make_unique<VolumeController>(*this);
  }

  void observe(Cluster& cluster, const Change& change) override {
    const Object& object = change.latest();
    if (holds<PersistentVolume>(object)) dirty_.insert(object.metadata().name);
    if (const auto* claim = object_cast<PersistentVolumeClaim>(&object); claim != nullptr && !change.after)
      dirty_.insert(claim->spec.volume);
    if (holds<Node>(object) && !change.after) {
      for (const Serial serial : cluster.records().list(kKindOf<PersistentVolume>, {}))
        dirty_.insert(cluster.records().at(serial).metadata().name);
    }
    const Pod* before = object_cast<Pod>(change.before.get());
    const Pod* after = object_cast<Pod>(change.after.get());
    if (before == nullptr || after == nullptr || has_started(*before) || !has_started(*after)) return;
    for (const BoundVolume& bound : after->status.volumes) {
      if (bound.is_new) first_uses_.emplace(bound.volume, after->spec.node);
    }
  }

  void reconcile(Cluster& cluster) override {
    const auto find = [&](const ObjectName& name) {
      return object_cast<PersistentVolume>(cluster.records().find(volume_ref(name)));
    };
    for (const auto& [name, node] : std::exchange(first_uses_, {})) {
      if (const PersistentVolume* volume = find(name)) note_first_use(cluster, *volume, node);
    }
    for (const ObjectName& name : std::exchange(dirty_, {})) {
      cluster.shrink_caches();
      if (const PersistentVolume* volume = find(name)) sync_volume(cluster, *volume);
    }
  }

 private:
  std::set<ObjectName> dirty_;
  std::map<ObjectName, NodeName> first_uses_;
};

}  // namespace

std::unique_ptr<Controller> make_volume_controller() { return std::make_unique<VolumeController>(); }

}  // namespace picket::sched
