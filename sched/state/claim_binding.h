#pragma once

#include "sched/model/storage.h"
#include "sched/records/records.h"

// Which claim may bind to which volume.
namespace picket::sched {

// Each is null if there is none.
const PersistentVolumeClaim* find_claim(const Records& records, const NamespaceName& name_space,
                                        const ObjectName& name);
const PersistentVolume* volume_of(const Records& records, const PersistentVolumeClaim& claim);

// Whether the volume's claimRef names this claim.
bool is_reserved_for(const PersistentVolume& volume, const PersistentVolumeClaim& claim);
// Why the claim cannot bind to the volume, as the end of a sentence about the volume. Null if it can.
const char* mismatch_of(const PersistentVolume& volume, const PersistentVolumeClaim& claim);
// What a Pending claim waits for.
std::string why_unbound(const Records& records, const PersistentVolumeClaim& claim);

}  // namespace picket::sched
