#pragma once

#include "sched/model/proto_field.h"

namespace picket::agent {

// Kubernetes' messages that belong to no one kind: the metadata, the bodies of other requests, and a pod
// template with all that it holds.
sched::ProtoFields shared_proto_fields();

}  // namespace picket::agent
