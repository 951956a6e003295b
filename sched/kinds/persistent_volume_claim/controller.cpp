#include "sched/kinds/persistent_volume_claim/controller.h"

#include "sched/lifecycle/volumes.h"
#include "sched/state/claim_binding.h"

namespace picket::sched {
namespace {

void sync_claim_size(Cluster& cluster, PersistentVolumeClaim claim, PersistentVolume volume) {
  const Quantity wanted = storage_in(claim.spec.resources.requests);
  if (is_provisioned(volume) && storage_in(volume.spec.capacity) < wanted)
    volume.spec.capacity[ResourceName("storage")] = wanted;
  bind_claim(cluster, std::move(claim), std::move(volume));
}

class ClaimController final : public Controller {
 public:
  [[nodiscard]] std::unique_ptr<Controller> clone() const override {
    return std::make_unique<ClaimController>(*this);
  }

  void observe(Cluster& /*cluster*/, const Change& change) override {
    const Object& object = change.latest();
    if (holds<PersistentVolumeClaim>(object))
      observe_claim(ref_of(object), object_cast<PersistentVolumeClaim>(change.after.get()));
    if (holds<PersistentVolume>(object))
      observe_volume(object.metadata().created_in, object_cast<PersistentVolume>(change.after.get()));
    const Pod* pod = terminating_.empty() ? nullptr : object_cast<Pod>(change.before.get());
    if (pod == nullptr) return;
    for (const BoundVolume& bound : pod->status.volumes) {
      const Ref claim = claim_ref(pod->metadata.name_space, bound.claim);
      if (terminating_.contains(claim)) dirty_.insert(claim);
    }
  }

  // A placement must not provision a claim that an existing volume suits, so this knows no budget.
  void reconcile(Cluster& cluster) override {
    if (std::exchange(volumes_changed_, false)) dirty_.insert(pending_.begin(), pending_.end());
    std::set<Serial> oldest_first;
    for (const Ref& ref : std::exchange(dirty_, {})) oldest_first.insert(cluster.records().serial_of(ref));
    for (const Serial serial : oldest_first) {
      cluster.shrink_caches();
      if (const auto* claim = object_cast<PersistentVolumeClaim>(cluster.records().find(serial)))
        sync(cluster, *claim);
    }
  }

 private:
  void observe_claim(const Ref& ref, const PersistentVolumeClaim* claim) {
    const bool exists = claim != nullptr;
    tally(pending_, ref, exists && claim->status.phase == ClaimPhase::kPending ? 1 : -1);
    tally(terminating_, ref, exists && claim->metadata.deletion_deadline ? 1 : -1);
    tally(dirty_, ref, exists ? 1 : -1);
  }

  void observe_volume(Serial serial, const PersistentVolume* volume) {
    const bool available = volume != nullptr && volume->status.phase == VolumePhase::kAvailable;
    tally(available_, serial, available ? 1 : -1);
    volumes_changed_ |= available;
    if (volume != nullptr && volume->spec.claim)
      dirty_.insert(claim_ref(volume->spec.claim->name_space, volume->spec.claim->name));
  }

  void sync(Cluster& cluster, const PersistentVolumeClaim& claim) const {
    const Metadata& metadata = claim.metadata;
    if (metadata.deletion_deadline) {
      if (cluster.claims().holders_of(claim_ref(metadata.name_space, metadata.name)) == nullptr)
        cluster.erase(metadata.created_in);
    } else if (const PersistentVolume* bound = volume_of(cluster.records(), claim)) {
      sync_claim_size(cluster, claim, *bound);
    } else if (const PersistentVolume* best = best_volume_for(cluster.records(), claim)) {
      bind_claim(cluster, claim, *best);
    }
  }

  // One that is reserved for the claim, or else the smallest that suits it.
  [[nodiscard]] const PersistentVolume* best_volume_for(const Records& records,
                                                        const PersistentVolumeClaim& claim) const {
    const auto rank = [&](const PersistentVolume& volume) {
      return std::pair(!is_reserved_for(volume, claim), storage_in(volume.spec.capacity));
    };
    const PersistentVolume* best = nullptr;
    for (const Serial serial : available_) {
      const auto& volume = object_cast<PersistentVolume>(records.at(serial));
      if (mismatch_of(volume, claim) == nullptr && (best == nullptr || rank(volume) < rank(*best)))
        best = &volume;
    }
    return best;
  }

  std::set<Ref> dirty_;
  std::set<Ref> pending_;
  std::set<Ref> terminating_;
  std::set<Serial> available_;
  bool volumes_changed_ = false;
};

}  // namespace

std::unique_ptr<Controller> make_claim_controller() { return std::make_unique<ClaimController>(); }

}  // namespace picket::sched
