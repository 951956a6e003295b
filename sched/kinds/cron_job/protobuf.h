#pragma once

#include "sched/model/proto_field.h"

// The messages that `kubectl create cronjob` sends.
namespace picket::sched {

ProtoFields batch_cron_job_proto_fields();

}  // namespace picket::sched
