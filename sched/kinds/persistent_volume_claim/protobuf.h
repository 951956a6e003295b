#pragma once

#include "sched/model/proto_field.h"

namespace picket::sched {

// Another kind's rows may name the messages PersistentVolumeClaim and PersistentVolumeClaimSpec.
ProtoFields claim_proto_fields();

}  // namespace picket::sched
