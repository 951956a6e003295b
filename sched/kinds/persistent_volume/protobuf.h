#pragma once

#include "sched/model/proto_field.h"

namespace picket::sched {

ProtoFields volume_proto_fields();

}  // namespace picket::sched
