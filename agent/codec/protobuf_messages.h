#pragma once

#include "sched/model/proto_field.h"

namespace picket::agent {

// Kubernetes' messages that belong to no one kind: the metadata, DeleteOptions, and a pod template with all
// that it holds.
sched::ProtoFields shared_proto_fields();

}  // namespace picket::agent
