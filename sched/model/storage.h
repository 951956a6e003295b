#pragma once

#include <algorithm>

#include "sched/model/object.h"
#include "sched/model/values/reference.h"

// Claims and the volumes that they bind to. Placement and quota read both, so the types are here and the rest
// is in sched/kinds.
namespace picket::sched {

using StorageClassName = Name<struct StorageClassNameTag>;

// The one class that picket provisions: a directory on a node.
inline constexpr const char* kDefaultStorageClass = "picket-local";
inline bool is_default_class(const StorageClassName& name) {
  return name.text == kDefaultStorageClass || name.text == "local-path";  // k3s's name for the same.
}

enum class AccessMode : std::uint8_t { kReadWriteOnce, kReadOnlyMany, kReadWriteMany, kReadWriteOncePod };
constexpr auto names(AccessMode) {
  return spellings("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod");
}

enum class VolumeMode : std::uint8_t { kFilesystem, kBlock };
constexpr auto names(VolumeMode) { return spellings("Filesystem", "Block"); }

struct ClaimResources {
  ResourceList requests;
  ResourceList limits;  // As in Kubernetes, these have no effect.
  Unread unread;

  bool operator==(const ClaimResources&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "requests", self.requests);
    visit(2, "limits", self.limits);
  }
};

struct ClaimSpec {
  std::vector<AccessMode> access_modes;
  ClaimResources resources;
  std::optional<StorageClassName> storage_class;  // An empty name asks for a volume of no class.
  ObjectName volume;
  std::optional<LabelSelector> selector;
  std::optional<VolumeMode> mode;
  // Zero unless a tenant wrote the claim or its template. Such a claim binds only to a volume that picket
  // provisions for it, or that an admin has reserved for it.
  UserId tenant;
  Unread unread;

  bool operator==(const ClaimSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "accessModes", self.access_modes);
    visit(2, "resources", self.resources);
    visit(3, "storageClassName", self.storage_class);
    visit(4, "volumeName", self.volume);
    visit(5, "selector", self.selector);
    visit(6, "volumeMode", self.mode);
    visit.internal(7, self.tenant);
    visit.refused({"dataSource", "dataSourceRef", "volumeAttributesClassName"});
  }
};

enum class ClaimPhase : std::uint8_t { kPending, kBound, kLost };
constexpr auto names(ClaimPhase) { return spellings("Pending", "Bound", "Lost"); }

struct ClaimStatus {
  ClaimPhase phase = ClaimPhase::kPending;
  std::vector<AccessMode> access_modes;
  ResourceList capacity;
  // These two are filled in when the claim is read, and never stored.
  std::string message;  // What the claim waits for.
  NodeName node;        // Where its data is, for the default class.
  Unread unread;

  bool operator==(const ClaimStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "phase", self.phase);
    visit(2, "accessModes", self.access_modes);
    visit(3, "capacity", self.capacity);
    visit(4, "message", self.message);
    visit(5, "nodeName", self.node);
    visit.skipped({"allocatedResourceStatuses", "allocatedResources", "conditions"});
  }
};

using PersistentVolumeClaim = Resource<ClaimSpec, ClaimStatus>;

enum class ReclaimPolicy : std::uint8_t { kRetain, kDelete, kRecycle };
constexpr auto names(ReclaimPolicy) { return spellings("Retain", "Delete", "Recycle"); }

struct LocalVolume {
  std::string path;
  Unread unread;

  bool operator==(const LocalVolume&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "path", self.path);
    visit.skipped({"fsType"});  // It is for a block device, and the path must be a directory.
  }
};

struct VolumeNodeAffinity {
  std::optional<NodeSelector> required;
  Unread unread;

  bool operator==(const VolumeNodeAffinity&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "required", self.required); }
};

struct ClaimReference : ObjectReference {
  static void fields(auto& self, auto& visit) {
    ObjectReference::fields(self, visit);
    visit.skipped({"fieldPath", "resourceVersion"});
  }
};

// Once admitted, a volume has exactly one of `local`, `host_path` and `nfs`.
struct PersistentVolumeSpec {
  ResourceList capacity;
  std::vector<AccessMode> access_modes;
  std::optional<ClaimReference> claim;  // With no UID, it reserves the volume for a claim of that name.
  ReclaimPolicy reclaim = ReclaimPolicy::kRetain;
  StorageClassName storage_class;
  std::vector<std::string> mount_options;
  std::optional<VolumeMode> mode;
  std::optional<VolumeNodeAffinity> nodes;
  std::optional<LocalVolume> local;
  std::optional<HostPath> host_path;
  std::optional<NfsExport> nfs;
  Unread unread;

  bool operator==(const PersistentVolumeSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "capacity", self.capacity);
    visit(2, "accessModes", self.access_modes);
    visit(3, "claimRef", self.claim);
    visit(4, "persistentVolumeReclaimPolicy", self.reclaim);
    visit(5, "storageClassName", self.storage_class);
    visit(6, "mountOptions", self.mount_options);
    visit(7, "volumeMode", self.mode);
    visit(8, "nodeAffinity", self.nodes);
    visit(9, "local", self.local);
    visit(10, "hostPath", self.host_path);
    visit(11, "nfs", self.nfs);
    visit.refused({"awsElasticBlockStore", "azureDisk", "azureFile", "cephfs", "cinder", "csi", "fc",
                   "flexVolume", "flocker", "gcePersistentDisk", "glusterfs", "iscsi"});
    visit.refused({"photonPersistentDisk", "portworxVolume", "quobyte", "rbd", "scaleIO", "storageos",
                   "volumeAttributesClassName", "vsphereVolume"});
  }
};

enum class VolumePhase : std::uint8_t { kAvailable, kBound, kReleased, kFailed, kPending };
constexpr auto names(VolumePhase) { return spellings("Available", "Bound", "Released", "Failed", "Pending"); }

struct PersistentVolumeStatus {
  VolumePhase phase = VolumePhase::kAvailable;
  std::string message;
  // Set only if picket provisioned the volume: the node that has its directory. No other data is deleted.
  NodeName node;
  bool used = false;  // A pod has run with the volume, so a missing directory means lost data.
  Unread unread;

  bool operator==(const PersistentVolumeStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "phase", self.phase);
    visit(2, "message", self.message);
    visit(3, "nodeName", self.node);
    visit.internal(4, self.used);
    visit.skipped({"lastPhaseTransitionTime", "reason"});
  }
};

using PersistentVolume = Resource<PersistentVolumeSpec, PersistentVolumeStatus>;

template <>
inline constexpr Kind kKindOf<PersistentVolumeClaim> = Kind{15};
template <>
inline constexpr Kind kKindOf<PersistentVolume> = Kind{16};

// The `storage` of a claim's requests, or of a capacity.
inline Quantity storage_in(const ResourceList& amounts) {
  const auto found = amounts.find(ResourceName("storage"));
  return found == amounts.end() ? Quantity() : found->second;
}

inline bool has_mode(const std::vector<AccessMode>& modes, AccessMode mode) {
  return std::ranges::count(modes, mode) > 0;
}

inline Ref claim_ref(const NamespaceName& name_space, const ObjectName& name) {
  return {kKindOf<PersistentVolumeClaim>, name_space, name};
}
inline Ref volume_ref(const ObjectName& name) { return {kKindOf<PersistentVolume>, {}, name}; }

// The claim's pods must all be on one node, and an old pod keeps its replacement waiting.
inline bool is_exclusive(const ClaimSpec& claim) {
  return has_mode(claim.access_modes, AccessMode::kReadWriteOncePod) ||
         (has_mode(claim.access_modes, AccessMode::kReadWriteOnce) &&
          !has_mode(claim.access_modes, AccessMode::kReadWriteMany));
}

// The claim gets a new directory on the node of its first pod.
inline bool awaits_first_pod(const PersistentVolumeClaim& claim) {
  const ClaimSpec& spec = claim.spec;
  return spec.volume.empty() && !spec.selector && spec.storage_class && is_default_class(*spec.storage_class);
}

inline bool is_provisioned(const PersistentVolume& volume) { return !volume.status.node.empty(); }

// The volume's claim is gone, and its node is to delete its directory.
inline bool is_to_be_wiped(const PersistentVolume& volume) {
  const VolumePhase phase = volume.status.phase;
  return is_provisioned(volume) && volume.spec.reclaim == ReclaimPolicy::kDelete &&
         (phase == VolumePhase::kReleased || phase == VolumePhase::kFailed);
}

// The claims that the spec names, mounted or not, sorted and each once.
std::vector<ObjectName> claims_named_by(const PodSpec& spec);
// Selects the one node.
NodeSelector selector_of(const NodeName& node);
// A path, or "server:/path".
std::string source_text(const PersistentVolumeSpec& spec);
// "RWO,ROX", as in kubectl's tables.
std::string modes_text(const std::vector<AccessMode>& modes);

}  // namespace picket::sched
