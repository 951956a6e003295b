#pragma once

#include "agent/cli/objects/get.h"

namespace picket::agent {

// `get --watch`. It returns only if it fails.
Result<int> get_and_watch(Client& client, const GetFlags& flags);

}  // namespace picket::agent
