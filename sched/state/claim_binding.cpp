#include "sched/state/claim_binding.h"

#include "sched/state/claim_index.h"

namespace picket::sched {
namespace {

// The same whether the volume exists or not, since a tenant may not read volumes.
constexpr const char* kNotReserved =
    "is not reserved for this claim by its claimRef, as a tenant's claim needs";

}  // namespace

const PersistentVolumeClaim* find_claim(const Records& records, const NamespaceName& name_space,
                                        const ObjectName& name) {
  return object_cast<PersistentVolumeClaim>(records.find(claim_ref(name_space, name)));
}

const PersistentVolume* volume_of(const Records& records, const PersistentVolumeClaim& claim) {
  if (claim.status.phase != ClaimPhase::kBound) return nullptr;
  return object_cast<PersistentVolume>(records.find(volume_ref(claim.spec.volume)));
}

bool is_reserved_for(const PersistentVolume& volume, const PersistentVolumeClaim& claim) {
  const std::optional<ClaimReference>& named = volume.spec.claim;
  return named && named->name_space == claim.metadata.name_space && named->name == claim.metadata.name &&
         (named->uid.empty() || named->uid == claim.metadata.uid);
}

const char* mismatch_of(const PersistentVolume& volume, const PersistentVolumeClaim& claim) {
  const ClaimSpec& wanted = claim.spec;
  const bool reserved = is_reserved_for(volume, claim);
  if (wanted.tenant && !reserved) return kNotReserved;
  if (!wanted.volume.empty() && wanted.volume != volume.metadata.name) return "is not the one that it names";
  if (volume.metadata.deletion_deadline) return "is being deleted";
  if (volume.status.phase == VolumePhase::kReleased || volume.status.phase == VolumePhase::kFailed)
    return "has the data of a deleted claim; remove its spec.claimRef to use it again";
  if (volume.spec.claim && !reserved) return "belongs to another claim";
  if (storage_in(volume.spec.capacity) < storage_in(wanted.resources.requests)) return "is too small";
  const auto is_offered = [&](AccessMode mode) { return has_mode(volume.spec.access_modes, mode); };
  if (!std::ranges::all_of(wanted.access_modes, is_offered)) return "lacks one of its access modes";
  if (reserved) return nullptr;
  if (wanted.storage_class && !is_same_class(*wanted.storage_class, volume.spec.storage_class))
    return "is of another class";
  const Labels& labels = volume.metadata.labels;
  const std::optional<LabelSelector>& selector = wanted.selector;
  if (selector &&
      !(std::ranges::includes(labels, selector->labels) && matches(selector->expressions, labels)))
    return "does not match its selector";
  return nullptr;
}

std::string why_unbound(const Records& records, const PersistentVolumeClaim& claim) {
  const ClaimSpec& spec = claim.spec;
  if (awaits_first_pod(claim)) return "it gets a directory on the node of its first pod";
  if (!spec.volume.empty()) {
    const auto* volume = object_cast<PersistentVolume>(records.find(volume_ref(spec.volume)));
    const char* absent = spec.tenant ? kNotReserved : "does not exist";
    const char* why = volume != nullptr ? mismatch_of(*volume, claim) : absent;
    return fmt::format("volume {} {}", spec.volume, why != nullptr ? why : "is about to be bound");
  }
  const std::string none =
      fmt::format("no {} PersistentVolume has its size and access modes{}", spec.tenant ? "reserved" : "free",
                  spec.selector ? ", and matches its selector" : "");
  const StorageClassName storage_class = spec.storage_class.value_or(StorageClassName());
  if (storage_class.empty()) return "it asks for no class, and " + none;
  if (is_default_class(storage_class)) return "a claim with a selector is not provisioned, and " + none;
  return fmt::format(
      "picket does not provision the class {0}, and {1} in that class. Create one, or create "
      "the claim again with no storageClassName",
      in_quotes(storage_class.text), none);
}

}  // namespace picket::sched
