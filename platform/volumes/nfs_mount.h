#pragma once

#include <string>

#include "base/result.h"
#include "platform/spec/volumes.h"

namespace picket::platform {

// Whether this node could mount an export. It talks to no server.
Result<> check_nfs_client();

// For a container's first process, before exec and in its own mount namespace. So only the pod ever waits for
// the server, and the mount goes with the container's last process.
Result<> mount_nfs(const NfsSource& source, const std::string& point);

}  // namespace picket::platform
