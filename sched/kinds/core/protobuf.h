#pragma once

#include "sched/model/proto_field.h"

// Kubernetes' protobuf messages for the core kinds.
namespace picket::sched {

ProtoFields namespace_proto_fields();
ProtoFields resource_quota_proto_fields();
ProtoFields priority_class_proto_fields();
ProtoFields config_map_proto_fields();
ProtoFields secret_proto_fields();
ProtoFields pod_proto_fields();
ProtoFields node_proto_fields();
ProtoFields limit_range_proto_fields();

}  // namespace picket::sched
