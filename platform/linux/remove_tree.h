#pragma once

#include <string>

#include "base/result.h"

namespace picket::platform {

// Mounts inside the tree are detached, and their contents are never deleted.
Result<> remove_tree(const std::string& path);

}  // namespace picket::platform
