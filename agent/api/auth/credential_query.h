#pragma once

#include "agent/http/parameters.h"
#include "agent/protocol/credential.h"

namespace picket::agent {

// What POST /tokens or POST /credentials asks for, all but its digest.
sched::Verdict<Credential> credential_asked_by(Parameters& query, bool join_token);

}  // namespace picket::agent
