#pragma once

#include "agent/api/log_stream.h"
#include "agent/api/parameters.h"

namespace picket::agent {

sched::Verdict<LogOptions> log_asked_by(Parameters& query, const sched::Ref& ref, const Clearance& reader);

}  // namespace picket::agent
