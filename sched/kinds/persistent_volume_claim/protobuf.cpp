#include "sched/kinds/persistent_volume_claim/protobuf.h"

#include <array>

namespace picket::sched {

ProtoFields claim_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"PersistentVolumeClaim", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"PersistentVolumeClaim", 2, "spec", kMessage, kOmitEmpty, "PersistentVolumeClaimSpec"},
      {"PersistentVolumeClaim", 3, "status", kIgnored},
      {"PersistentVolumeClaimSpec", 1, "accessModes", kText, kList},
      {"PersistentVolumeClaimSpec", 2, "resources", kMessage, kOmitEmpty, "VolumeResourceRequirements"},
      {"PersistentVolumeClaimSpec", 3, "volumeName"},
      {"PersistentVolumeClaimSpec", 4, "selector", kMessage, kOptional, "LabelSelector"},
      {"PersistentVolumeClaimSpec", 5, "storageClassName", kText, kOptional},
      {"PersistentVolumeClaimSpec", 6, "volumeMode", kText, kOptional},
      {"PersistentVolumeClaimSpec", 7, "dataSource", kOpaque, kOptional},
      {"PersistentVolumeClaimSpec", 8, "dataSourceRef", kOpaque, kOptional},
      {"PersistentVolumeClaimSpec", 9, "volumeAttributesClassName", kText, kOptional},
      {"VolumeResourceRequirements", 1, "limits", kQuantity, kMap},
      {"VolumeResourceRequirements", 2, "requests", kQuantity, kMap},
  });
  return kRows;
}

}  // namespace picket::sched
