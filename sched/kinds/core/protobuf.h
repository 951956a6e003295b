#pragma once

#include "sched/model/proto_field.h"

// The messages that `kubectl create namespace` and its like send.
namespace picket::sched {

ProtoFields namespace_proto_fields();
ProtoFields resource_quota_proto_fields();
ProtoFields priority_class_proto_fields();
ProtoFields config_map_proto_fields();
ProtoFields secret_proto_fields();

}  // namespace picket::sched
