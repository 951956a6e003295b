#include "sched/lifecycle/volumes.h"

#include "sched/state/claim_binding.h"

namespace picket::sched {
namespace {

constexpr std::size_t kClaimNameInPathMax = 100;  // A file's name has at most 255 bytes.

PersistentVolume new_volume_for(const Records& records, const PersistentVolumeClaim& claim,
                                const NodeName& node) {
  ObjectName name("pvc-" + claim.metadata.uid.text);
  for (int tries = 2; records.find(volume_ref(name)) != nullptr; ++tries)
    name = ObjectName(fmt::format("pvc-{}-{}", claim.metadata.uid, tries));
  // The directory is named after its claim too, since it may outlast the mesh's records.
  const std::string path =
      fmt::format("{}/{}_{}_{}", object_cast<Node>(*records.find(ref_of(node))).status.volume_directory, name,
                  claim.metadata.name_space, claim.metadata.name.text.substr(0, kClaimNameInPathMax));
  return {.metadata = {name},
          .spec = {.capacity = {{ResourceName("storage"), storage_in(claim.spec.resources.requests)}},
                   .access_modes = claim.spec.access_modes,
                   .reclaim = ReclaimPolicy::kDelete,
                   .storage_class = claim.spec.storage_class.value(),
                   .mode = VolumeMode::kFilesystem,
                   .nodes = VolumeNodeAffinity{selector_of(node)},
                   .local = LocalVolume{path}},
          .status = {.node = node}};
}

BoundVolume bound_volume_of(const PersistentVolumeClaim& claim, const PersistentVolume& volume) {
  const PersistentVolumeSpec& spec = volume.spec;
  const auto only_reads = [](AccessMode mode) { return mode == AccessMode::kReadOnlyMany; };
  return {.claim = claim.metadata.name,
          .volume = volume.metadata.name,
          .host_path = spec.local ? HostPath{spec.local->path, HostPathType::kDirectory} : spec.host_path,
          .nfs = spec.nfs,
          .mount_options = spec.mount_options,
          .size = is_provisioned(volume) ? std::optional(storage_in(spec.capacity)) : std::nullopt,
          .is_new = !volume.status.used,
          .read_only = std::ranges::all_of(claim.spec.access_modes, only_reads),
          .takes_fs_group = spec.local.has_value()};
}

}  // namespace

void bind_claim(Cluster& cluster, PersistentVolumeClaim claim, PersistentVolume volume) {
  volume.spec.claim = ClaimReference{reference_to(claim)};
  volume.status.phase = VolumePhase::kBound;
  claim.spec.volume = volume.metadata.name;
  claim.status.phase = ClaimPhase::kBound;
  claim.status.access_modes = volume.spec.access_modes;
  claim.status.capacity = volume.spec.capacity;
  volume.metadata.uid.empty() ? void(cluster.add(std::move(volume))) : cluster.update(std::move(volume));
  cluster.update(std::move(claim));
}

std::vector<BoundVolume> bind_volumes(Cluster& cluster, const Pod& pod) {
  const Records& records = cluster.records();
  std::vector<BoundVolume> volumes;
  for (const ObjectName& name : claims_named_by(pod.spec)) {
    const auto claim = [&]() -> const PersistentVolumeClaim& {
      const PersistentVolumeClaim* found = find_claim(records, pod.metadata.name_space, name);
      PICKET_CHECK(found != nullptr);
      return *found;
    };
    if (awaits_first_pod(claim()))
      bind_claim(cluster, claim(), new_volume_for(records, claim(), pod.spec.node));
    const PersistentVolume* volume = volume_of(records, claim());
    PICKET_CHECK(volume != nullptr);
    volumes.push_back(bound_volume_of(claim(), *volume));
  }
  return volumes;
}

void mark_storage_deleted(Cluster& cluster, Object object) {
  if (object.metadata().deletion_deadline) return;
  object.metadata().deletion_deadline = cluster.now.wall;
  cluster.update(std::move(object));
}

void note_volume_wiped(Cluster& cluster, const NodeName& node, const ObjectName& volume,
                       const std::string& fault) {
  const auto* stored = object_cast<PersistentVolume>(cluster.records().find(volume_ref(volume)));
  if (stored == nullptr || !is_to_be_wiped(*stored) || stored->status.node != node) return;
  if (fault.empty()) return cluster.erase(stored->metadata.created_in);
  PersistentVolume failed = *stored;
  failed.status.phase = VolumePhase::kFailed;
  failed.status.message = fmt::format("node {} could not delete its data: {}", node, fault);
  cluster.update(std::move(failed));
}

}  // namespace picket::sched
