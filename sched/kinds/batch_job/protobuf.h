#pragma once

#include "sched/model/proto_field.h"

// The messages that `kubectl create job` sends.
namespace picket::sched {

ProtoFields batch_job_proto_fields();

}  // namespace picket::sched
