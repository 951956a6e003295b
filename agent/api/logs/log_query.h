#pragma once

#include "agent/api/logs/log_stream.h"
#include "agent/http/parameters.h"

namespace picket::agent {

sched::Verdict<LogOptions> log_asked_by(Parameters& query, const sched::Ref& ref, const Permissions& reader);

}  // namespace picket::agent
