#include "sched/kinds/persistent_volume/protobuf.h"

#include <array>

namespace picket::sched {

ProtoFields volume_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"PersistentVolume", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"PersistentVolume", 2, "spec", kMessage, kOmitEmpty, "PersistentVolumeSpec"},
      {"PersistentVolume", 3, "status", kIgnored},
      {"PersistentVolumeSpec", 1, "capacity", kQuantity, kMap},
      {"PersistentVolumeSpec", 2, "source", kMessage, kInline, "PersistentVolumeSource"},
      {"PersistentVolumeSpec", 3, "accessModes", kText, kList},
      {"PersistentVolumeSpec", 4, "claimRef", kMessage, kOptional, "ObjectReference"},
      {"PersistentVolumeSpec", 5, "persistentVolumeReclaimPolicy"},
      {"PersistentVolumeSpec", 6, "storageClassName"},
      {"PersistentVolumeSpec", 7, "mountOptions", kText, kList},
      {"PersistentVolumeSpec", 8, "volumeMode", kText, kOptional},
      {"PersistentVolumeSpec", 9, "nodeAffinity", kMessage, kOptional, "VolumeNodeAffinity"},
      {"PersistentVolumeSpec", 10, "volumeAttributesClassName", kText, kOptional},
      {"PersistentVolumeSource", 1, "gcePersistentDisk", kOpaque, kOptional},
      {"PersistentVolumeSource", 2, "awsElasticBlockStore", kOpaque, kOptional},
      {"PersistentVolumeSource", 3, "hostPath", kMessage, kOptional, "HostPathVolumeSource"},
      {"PersistentVolumeSource", 4, "glusterfs", kOpaque, kOptional},
      {"PersistentVolumeSource", 5, "nfs", kMessage, kOptional, "NFSVolumeSource"},
      {"PersistentVolumeSource", 6, "rbd", kOpaque, kOptional},
      {"PersistentVolumeSource", 7, "iscsi", kOpaque, kOptional},
      {"PersistentVolumeSource", 8, "cinder", kOpaque, kOptional},
      {"PersistentVolumeSource", 9, "cephfs", kOpaque, kOptional},
      {"PersistentVolumeSource", 10, "fc", kOpaque, kOptional},
      {"PersistentVolumeSource", 11, "flocker", kOpaque, kOptional},
      {"PersistentVolumeSource", 12, "flexVolume", kOpaque, kOptional},
      {"PersistentVolumeSource", 13, "azureFile", kOpaque, kOptional},
      {"PersistentVolumeSource", 14, "vsphereVolume", kOpaque, kOptional},
      {"PersistentVolumeSource", 15, "quobyte", kOpaque, kOptional},
      {"PersistentVolumeSource", 16, "azureDisk", kOpaque, kOptional},
      {"PersistentVolumeSource", 17, "photonPersistentDisk", kOpaque, kOptional},
      {"PersistentVolumeSource", 18, "portworxVolume", kOpaque, kOptional},
      {"PersistentVolumeSource", 19, "scaleIO", kOpaque, kOptional},
      {"PersistentVolumeSource", 20, "local", kMessage, kOptional, "LocalVolumeSource"},
      {"PersistentVolumeSource", 21, "storageos", kOpaque, kOptional},
      {"PersistentVolumeSource", 22, "csi", kOpaque, kOptional},
      {"LocalVolumeSource", 1, "path"},
      {"LocalVolumeSource", 2, "fsType", kText, kOptional},
      {"VolumeNodeAffinity", 1, "required", kMessage, kOptional, "NodeSelector"},
  });
  return kRows;
}

}  // namespace picket::sched
