#pragma once

#include "agent/http/parameters.h"
#include "agent/protocol/credential.h"

namespace picket::agent {

// The credential that POST /tokens or POST /credentials asks for. The digest is left empty.
sched::Verdict<Credential> credential_asked_by(Parameters& query, bool join_token);

}  // namespace picket::agent
