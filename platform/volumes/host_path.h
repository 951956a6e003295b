#pragma once

#include <filesystem>

#include "base/result.h"
#include "platform/spec/volumes.h"

namespace picket::platform {

// New directories are open to all, whatever the umask.
Result<> make_parents(const std::filesystem::path& directory);
// Creates the path if it may, and checks its type.
Result<> check_host_path(const HostPath& host);

}  // namespace picket::platform
